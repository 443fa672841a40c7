//! The built-in rules, on sketches of each agent's screens.

use ramet_terminal::agent::{Readiness, Start};

use crate::{Stage, words};

/// Each frame has `SAID` where the end of the conversation goes.
struct Sketch {
    name: &'static str,
    idle: &'static str,
    working: &'static str,
    dialog: &'static str,
    question: &'static str,
    /// What the model's words are indented by.
    indent: &'static str,
    failure: &'static str,
    rejection: Option<&'static str>,
}

const SKETCHES: [Sketch; 6] = [
    Sketch {
        name: "claude",
        idle: "[✳ Topic]\nSAID\n\nRULE\n❯ ‸\nRULE\n  ? for shortcuts",
        working: "[◐ Topic]\nSAID\n✶ Cooking… (1s)\n\nRULE\n❯ ‸\nRULE\n  esc to interrupt",
        dialog: "[✳ Topic]\nSAID\nRULE\n Do you want to proceed?\n ❯ 1. Yes\n   2. No\n\n esc to cancel",
        question: "Do you want to proceed?",
        indent: "  ",
        failure: "∷ API Error: 400",
        rejection: Some("  ⎿  Interrupted · What should Claude do instead?"),
    },
    Sketch {
        name: "codex",
        idle: "[shop]\nSAID\n\nRULE\n› ‸Ask anything\nRULE\n  ? for shortcuts",
        working: "[⠇ shop]\nSAID\n• Working (0s • esc to interrupt)\n\nRULE\n› ‸\nRULE\n  ? for shortcuts",
        dialog: "[shop]\nSAID\n  Would you like to run it?\n› 1. Yes\n  2. No\n\n  Press enter to confirm",
        question: "Would you like to run it?",
        indent: "  ",
        failure: "■ unexpected status 400",
        rejection: Some("■ Conversation interrupted"),
    },
    Sketch {
        name: "gemini",
        idle: "[◇ Ready]\nSAID\n\n          ? for shortcuts\nRULE\n Shift+Tab\n\n > ‸ Type your message\n\n ~/shop",
        working: "[✦ Working…]\nSAID\n ⠼ Thinking... (esc to cancel, 0s)\nRULE\n\n > ‸ Type your message\n\n ~/shop",
        dialog: "[◇ Ready]\nSAID\n╭RULE╮\n│ Allow execution? │\n│ ● 1. Allow once │\n╰RULE╯",
        question: "Allow execution?",
        indent: "  ",
        failure: "✕ [API Error: 400]",
        rejection: Some("ℹ Request cancelled."),
    },
    Sketch {
        name: "opencode",
        idle: "SAID\n\n  ┃  ‸\n  ┃  Build\n  ╹▀▀▀▀▀▀▀▀\n   ~/shop  ctrl+p commands",
        working: "SAID\n\n  ┃  ‸\n  ┃  Build\n  ╹▀▀▀▀▀▀▀▀\n   ⬝■■■■■■⬝  esc interrupt",
        dialog: "SAID\n  ┃  △ Permission required\n  ┃   Allow once   Reject  enter con\n  ┃",
        question: "Permission required",
        indent: "     ",
        failure: "  ┃  no such model\n  ┃\n\n     ▣  Build · model",
        rejection: Some("     $ rm it\n\n     ▣  Build · model"),
    },
    Sketch {
        name: "pi",
        idle: "SAID\n\nRULE\n‸\nRULE\n~/shop (main)",
        working: "SAID\n\n── ⠼ Working RULE\n‸\nRULE\n~/shop (main)",
        dialog: "SAID\nRULE\n Allow?\n → Yes\n\n enter select  escape/ctrl+c cancel\n\nRULE\n~/shop (main)",
        question: "Allow?",
        indent: " ",
        failure: " Error: 400",
        rejection: Some(" Operation aborted"),
    },
    Sketch {
        name: "aider",
        idle: "SAID\nRULE\n\x1b[?2004hdiff> ",
        working: "\x1b[?2004lSAID",
        dialog: "SAID\n\x1b[?2004hRun it? (Y)es/(N)o [Yes]: ",
        question: "Run it?",
        indent: "",
        failure: "litellm.BadRequestError: 400",
        rejection: None,
    },
];

impl Sketch {
    fn at_prompt(&self) -> Stage {
        let mut stage = Stage::running(self.name);
        assert_eq!(show(&mut stage, self.idle, "").pass(5.0).detector.readiness(), Readiness::Ready, "{}", self.name);
        stage
    }

    fn in_turn(&self) -> Stage {
        let mut stage = self.at_prompt();
        assert_eq!(show(stage.press("go\r").pass(3.0), self.working, "").pass(1.0).story(), "working", "{}", self.name);
        stage
    }
}

fn show<'a>(stage: &'a mut Stage, frame: &str, said: &str) -> &'a mut Stage {
    stage.draw(&frame.replace("SAID", said))
}

#[test]
fn a_turn_lasts_through_silence_flicker_and_a_dialog() {
    for sketch in &SKETCHES {
        let stage = &mut sketch.in_turn();
        show(stage.pass(600.0), sketch.idle, "").pass(0.1);
        show(stage, sketch.dialog, "").pass(60.0).press("y\r");
        show(stage, sketch.working, "").pass(1.0);
        let story = show(stage, sketch.idle, "").pass(0.25).story();
        assert_eq!(story, format!("waiting({}) working done:completed", sketch.question), "{}", sketch.name);
        assert_eq!((stage.detector.readiness(), stage.detector.status().turn), (Readiness::Ready, 1));
        assert_eq!(stage.pass(5.0).detector.next_wake(), None);
    }
}

#[test]
fn an_answer_that_quotes_the_agents_own_screens_fools_nobody() {
    for sketch in &SKETCHES {
        for quoted in [sketch.dialog, sketch.working] {
            let rows = quoted.lines().filter(|row| !row.starts_with('[') && !row.contains(['┃', '╹']));
            let rows = rows.map(|row| format!("{}{}", sketch.indent, row.replace(['\x1b', '‸'], "")));
            let answer = rows.collect::<Vec<_>>().join("\n");
            let stage = &mut sketch.in_turn();
            assert_eq!(show(stage, sketch.working, &answer).pass(5.0).story(), "", "{}", sketch.name);
            assert_eq!(show(stage, sketch.idle, &answer).pass(1.0).story(), "done:completed", "{}", sketch.name);
        }
    }
}

#[test]
fn failure_rejection_and_interrupt_are_told_apart() {
    for sketch in &SKETCHES {
        let endings = [
            ("", Some(sketch.failure), "failed"),
            ("", sketch.rejection, "cancelled"),
            ("\x03", Some(""), "cancelled"),
        ];
        for (keys, said, outcome) in endings {
            let Some(said) = said else { continue };
            let story = show(sketch.in_turn().press(keys), sketch.idle, said).pass(1.0).story();
            assert_eq!(story, format!("done:{outcome}"), "{} {said}", sketch.name);
        }
    }
}

#[test]
fn a_trust_dialog_after_the_first_frame_gets_no_prompt() {
    for sketch in &SKETCHES {
        let stage = &mut Stage::running(sketch.name);
        assert_eq!(show(stage, sketch.idle, "").pass(0.5).detector.readiness(), Readiness::Unsure, "{}", sketch.name);
        assert_eq!(show(stage, sketch.dialog, "").pass(5.0).detector.readiness(), Readiness::Dialog);
        let story = show(stage.press("1\r"), sketch.idle, "").pass(6.0).story();
        assert_eq!(story, format!("waiting({}) idle", sketch.question));
        assert_eq!(stage.detector.readiness(), Readiness::Ready);
    }
}

#[test]
fn a_dialog_that_is_cut_or_worded_anew_gets_no_prompt() {
    let frames = [
        ("claude", "[✳ Topic]\nRULE\n Something new\n   one way\n   another"),
        ("codex", "[shop]\n  Something new\n› 1. One way\n  2. Another\n\n  press any\n  key"),
        ("gemini", "[◇ Ready]\n │ ● 1. Trust folder │\n ╰RULE╯\n   Press Ctrl+O to show more lines"),
        ("gemini", "[◇ Ready]\n │ a box whose end is cut off │"),
        ("opencode", "  ┃  Something new\n  ┃  1. One way‸\n  ┃"),
        ("pi", "RULE\n → One way\n   Another\n\n keys that\n wrap\nRULE\n~/shop"),
        ("aider", "\x1b[?2004hSomething new: "),
    ];
    for (name, frame) in frames {
        let readiness = Stage::running(name).draw(frame).pass(60.0).detector.readiness();
        assert!(matches!(readiness, Readiness::Dialog | Readiness::Unsure), "{frame}");
    }
}

#[test]
fn an_unknown_title_is_not_done() {
    let [claude, ..] = &SKETCHES;
    assert_eq!(show(&mut claude.in_turn(), &claude.idle.replace('✳', "◴"), "").pass(600.0).story(), "");
}

#[test]
fn a_prompt_on_the_command_line_outlasts_a_slow_start() {
    let [claude, ..] = &SKETCHES;
    let stage = &mut Stage::start(Start { agent: None, command: words("claude"), turn: 0, prompt: Some("go".into()) });
    show(stage.pass(40.0), claude.idle, "").pass(10.0);
    assert_eq!(show(stage, claude.working, "").pass(1.0).story(), "working");
}

#[test]
fn a_lost_prompt_fails_and_an_instant_turn_does_not() {
    let [claude, ..] = &SKETCHES;
    assert_eq!(claude.at_prompt().press("go\r").pass(6.0).story(), "working done:failed");
    let stage = &mut claude.at_prompt();
    show(stage.press("go\r"), claude.working, "");
    assert_eq!(show(stage, claude.idle, "").pass(0.25).story(), "working done:completed");
}

#[test]
fn a_slash_command_ends_soon_and_a_bare_enter_starts_nothing() {
    let [claude, ..] = &SKETCHES;
    assert_eq!(claude.at_prompt().press("\r").pass(60.0).story(), "");
    assert_eq!(claude.at_prompt().press("/clear\r").pass(1.5).story(), "working done:completed");
}

#[test]
fn what_the_agent_puts_in_the_way_holds_a_prompt_back() {
    let [claude, ..] = &SKETCHES;
    let stage = &mut claude.at_prompt();
    show(stage.report("idle"), &claude.idle.replace('‸', "restored‸"), "");
    assert_eq!(stage.pass(1.0).detector.readiness(), Readiness::HalfTyped);
    assert_eq!(show(stage, claude.dialog, "").pass(1.0).detector.readiness(), Readiness::Dialog);
}
