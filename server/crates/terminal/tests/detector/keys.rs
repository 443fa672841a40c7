//! Which input is typing, and which starts a turn.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use ramet_terminal::agent::Readiness::{self, HalfTyped, Ready, Working};

use crate::Stage;

fn at_prompt() -> Stage {
    let mut stage = Stage::running("claude");
    stage.report("idle").print("\x1b[?2004h").pass(1.0);
    stage
}

#[test]
fn keys_are_followed_in_every_encoding() {
    let cases: &[(&str, Readiness)] = &[
        ("a", HalfTyped),
        ("é\x7f", Ready),
        ("one two\x17", HalfTyped),
        ("one two\x17\x17", Ready),
        ("text\x15", Ready),
        ("text\x03", Ready),
        ("text\x1b[99;5u", Ready),
        ("\x1b[97u", HalfTyped),
        ("\x1b[A", HalfTyped),
        ("\x1b[Z\x1b[D\x1b", Ready),
        ("\x1b[I\x1b[O\x1b[<35;1;2M\x1b[M abc\x7f", Ready),
        ("\x1b[?62;22c\x1b[3;4R\x1b[?1u\x1b]11;rgb:0/0/0\x1b\\\x1bP>|term\x1b\\", Ready),
        ("go\r", Working),
        ("go\x1b[13u", Working),
        ("go\x1b[13;1:3u", HalfTyped),
        ("go\x1b[13;2u", HalfTyped),
        ("go\x1b[27;2;13~", HalfTyped),
        ("go\x1b\r", HalfTyped),
        ("go\n", HalfTyped),
        ("go\\\r", HalfTyped),
        ("\x1b[200~one\rtwo\r\x1b[201~", HalfTyped),
    ];
    for (keys, expected) in cases {
        assert_eq!(at_prompt().press(keys).detector.readiness(), *expected, "{keys:?}");
    }
}

#[test]
fn the_screen_tells_when_editing_has_emptied_the_line() {
    let stage = &mut Stage::running("bash");
    stage.print("\x1b[?2004h$ ").pass(1.0).press("abc").print("abc").press("\x01").print("\x08\x08\x08");
    assert_eq!(stage.pass(1.0).detector.readiness(), HalfTyped);
    assert_eq!(stage.press("\x0b").print("\x1b[K").pass(1.0).detector.readiness(), Ready);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2004), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_prompt_escapes_its_paste_however_it_is_cut(text in "a(\x1b\\[201~|[\r\n\x03\\\\@\u{9b}]|.){0,20}", cut: prop::sample::Index) {
        let stage = &mut at_prompt();
        let input = stage.detector.prompt_input(&text);
        let (start, end) = input.split_at(2 + cut.index(input.len() - 2));
        prop_assert_eq!(stage.press(start).press(end).detector.readiness(), HalfTyped);
        prop_assert_eq!(stage.press("\r").detector.readiness(), Working);
    }

    #[test]
    fn the_keyboard_recovers_from_any_bytes(writes: Vec<Vec<u8>>) {
        let stage = &mut at_prompt();
        writes.iter().for_each(|bytes| { stage.press(bytes); });
        prop_assert_eq!(stage.press("\x03\x03\x03\x03").pass(60.0).detector.readiness(), Ready);
    }
}
