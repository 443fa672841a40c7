//! Follows one program through its turns.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::draft::Draft;
use super::evidence::{Evidence, Signal};
use super::keys::{Key, KeyReader};
use super::look::{Look, Terminal};
use super::occupant::Occupant;
use super::profile::{Profile, Profiles};
use super::prompt;
use super::reading::{Reader, Reading, Source};
use super::report::{self, Reported};
use super::rules::Shown;
use super::status::{Event, Explanation, Outcome, Readiness, State, Status};
use super::turn::{BRIEF_START, COLD_START, Turn};

/// Output is looked at this long after it comes, so a flood costs a fixed number of looks a second.
const LOOK_DELAY: Duration = Duration::from_millis(40);
/// How long a title or screen must hold, since agents pass through other states as they redraw.
const SETTLE: Duration = Duration::from_millis(120);
/// How long work must show before it counts as a turn that nobody was seen to start.
const UNPROMPTED: Duration = Duration::from_millis(400);

pub struct Start {
    /// The profile to read it with. Without one, it is recognised by its command line.
    pub agent: Option<String>,
    pub command: Vec<String>,
    /// The number of turns so far, for a session that is resumed.
    pub turn: u64,
    /// The command line holds a prompt.
    pub prompted: bool,
}

pub struct Detector {
    profiles: Arc<Profiles>,
    occupant: Occupant,
    /// The caller named the agent, so the foreground process is not asked.
    pinned: bool,
    evidence: Evidence,
    keys: KeyReader,
    draft: Draft,
    status: Status,
    turn: Option<Turn>,
    /// The state between turns.
    rest: State,
    prompted: bool,
    /// What the last look showed, and since when.
    shown: Option<(Shown, Instant)>,
    knows_prompt: bool,
    /// The screen shows a dialog or a draft that neither reports nor keys told of.
    obstacle: Option<Readiness>,
    was_ready: bool,
    conversation: Option<String>,
    next_wake: Option<Instant>,
    events: Vec<Event>,
}

impl Detector {
    pub fn new(profiles: Arc<Profiles>, start: Start, now: Instant) -> Self {
        let named = start.agent.and_then(|name| profiles.shared(&name).cloned());
        let pinned = named.is_some();
        let occupant = named.map_or_else(|| Occupant::of(&start.command, true, &profiles), Occupant::Agent);
        let recognised = occupant.agent().filter(|_| !pinned).map(|agent| Event::Agent(Some(agent.name().to_owned())));
        Self {
            events: recognised.into_iter().collect(),
            profiles,
            occupant,
            pinned,
            evidence: Evidence::new(now),
            keys: KeyReader::default(),
            draft: Draft::default(),
            status: Status { state: State::Idle, turn: start.turn, reason: "it has started".into(), question: None },
            turn: None,
            rest: State::Idle,
            prompted: start.prompted,
            shown: None,
            knows_prompt: false,
            obstacle: None,
            was_ready: false,
            conversation: None,
            next_wake: Some(if start.prompted { now } else { now + LOOK_DELAY }),
        }
    }

    /// The program printed something.
    pub fn output(&mut self, now: Instant) {
        self.evidence.printed(now);
        self.look_soon(now);
    }

    pub fn signal(&mut self, signal: Signal, now: Instant) {
        self.begin_first_turn(now);
        self.look_soon(now);
        match signal {
            Signal::Bell => self.evidence.since_prompt.called = Some("it rang the bell"),
            Signal::BracketedPaste(on) => self.evidence.set_paste_mode(on),
            Signal::AlternateScreen(on) => self.evidence.set_alternate_screen(on),
            Signal::Osc(payload) => match String::from_utf8_lossy(payload).split_once(';') {
                Some(("7501", body)) if body.starts_with('?') => self.evidence.asked_to_report = true,
                Some(("7501", body)) => self.take_report(body, now),
                Some(("7577", body)) => self.find_conversation(&report::resume_command(body).unwrap_or_default()),
                Some((code, body)) => self.evidence.take_osc(code, body),
                None => {}
            },
        }
    }

    /// Call before the bytes go to the program.
    pub fn input(&mut self, bytes: &[u8], now: Instant, terminal: &mut impl Terminal) {
        let mut keys = std::mem::take(&mut self.keys);
        let mut looked = false;
        keys.read(bytes, |key| {
            // What a key means depends on who reads it, and on whether a dialog has only just come or gone.
            let unsure = matches!(key, Key::Enter | Key::LineFeed) || self.in_dialog();
            if unsure && !std::mem::replace(&mut looked, true) {
                self.wake(now, terminal);
            }
            self.press(key, now);
        });
        self.keys = keys;
        self.was_ready &= self.readiness() == Readiness::Ready;
    }

    pub fn resized(&mut self, now: Instant) {
        self.look_soon(now);
    }

    /// The process ended, and with it any turn.
    pub fn exited(&mut self, success: bool) {
        if self.turn.take().is_some() {
            let outcome = if success { Outcome::Completed } else { Outcome::Failed };
            self.events.push(Event::Done { turn: self.status.turn, outcome, reason: "the process ended".into() });
        }
        self.next_wake = None;
    }

    /// Call with the last screen, on which some agents print how to resume them.
    pub fn read_farewell(&mut self, terminal: &mut impl Terminal) {
        if self.pinned {
            self.find_conversation(&terminal.screen().text);
        }
    }

    /// When [`Detector::wake`] is next due. Calling it early is harmless.
    pub fn next_wake(&self) -> Option<Instant> {
        self.next_wake
    }

    pub fn wake(&mut self, now: Instant, terminal: &mut impl Terminal) {
        let mut look = Look::new(terminal, now);
        self.begin_first_turn(now);
        self.follow_foreground(&mut look);
        let occupant = self.occupant.clone();
        if occupant.is_shell() && self.reader(&mut look).shell_prompt(&occupant).is_some() {
            self.evidence.forget_program();
        }
        match self.reader(&mut look).read(&occupant) {
            Some(reading) => self.follow(reading, &mut look),
            None => self.shown = None,
        }
        self.check_input(&mut look);
        let ready = self.readiness() == Readiness::Ready;
        if ready && !self.was_ready {
            self.events.push(Event::Ready);
        }
        self.was_ready = ready;
        self.next_wake = look.again;
    }

    pub fn take_events(&mut self) -> Vec<Event> {
        std::mem::take(&mut self.events)
    }

    pub fn status(&self) -> &Status {
        &self.status
    }

    /// The command that the shell is running, as of the last wake.
    pub fn job(&self) -> Option<&str> {
        match &self.occupant {
            Occupant::Job { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn half_typed(&self) -> bool {
        !self.draft.is_empty() || self.obstacle == Some(Readiness::HalfTyped)
    }

    pub fn readiness(&self) -> Readiness {
        let is_agent = self.occupant.agent().is_some();
        match (&self.turn, self.shown) {
            _ if self.in_dialog() => Readiness::Dialog,
            _ if self.half_typed() => Readiness::HalfTyped,
            (Some(turn), Some(_)) if self.knows_prompt || turn.seen_working => Readiness::Working,
            (None, Some((Shown::Idle, _))) if self.knows_prompt => Readiness::Ready,
            (Some(_), _) if !is_agent => Readiness::Working,
            _ => Readiness::Unsure,
        }
    }

    /// Whether an agent has the terminal, as opposed to a shell or an unknown program.
    pub fn is_agent(&self) -> bool {
        self.occupant.agent().is_some()
    }

    /// The bytes that type a prompt into this program. Enter must follow as a write of its own, a moment later.
    pub fn prompt_input(&self, text: &str) -> Vec<u8> {
        prompt::as_input(text, self.evidence.paste_mode)
    }

    pub fn explain(&self, now: Instant) -> Explanation {
        let evidence = &self.evidence;
        let on_off = |on| if on { "on" } else { "off" }.to_owned();
        let program = match &self.occupant {
            Occupant::Shell => "a shell".to_owned(),
            Occupant::Job { name, .. } => format!("{name}, run by the shell"),
            Occupant::Agent(agent) => format!("the agent {}", agent.name()),
            Occupant::Unknown => "one without a profile".to_owned(),
        };
        let prompts = match self.readiness() {
            Readiness::Ready => "ready for one",
            Readiness::Working => "queued ones wait for the turn to end",
            Readiness::Unsure => "held until it shows its prompt",
            Readiness::Dialog => "held by a dialog",
            Readiness::HalfTyped => "held by half-typed input",
        };
        let shown = self.shown.map(|(shown, since)| format!("{shown:?} for {:.1?}", now - since).to_lowercase());
        vec![
            ("program", program),
            ("looks", shown.unwrap_or_else(|| "unclear, so the state stays".into())),
            ("status report", evidence.reports.overall().map_or_else(|| "none".into(), |report| report.reason())),
            ("title", evidence.title.clone()),
            ("silent for", format!("{:.1?}", now - evidence.last_activity)),
            ("paste mode", on_off(evidence.paste_mode)),
            ("alternate screen", on_off(evidence.alternate_screen)),
            ("prompts", prompts.into()),
        ]
    }

    fn profile(&self) -> Option<&Profile> {
        self.occupant.agent().map(|agent| agent.profile())
    }

    fn reader<'a, 'b>(&'a self, look: &'a mut Look<'b>) -> Reader<'a, 'b> {
        Reader { evidence: &self.evidence, look, in_turn: self.turn.is_some(), knows_prompt: self.knows_prompt }
    }

    fn look_soon(&mut self, now: Instant) {
        let soon = now + LOOK_DELAY;
        self.next_wake = Some(self.next_wake.map_or(soon, |wake| wake.min(soon)));
    }

    fn in_dialog(&self) -> bool {
        match self.shown {
            Some((shown, _)) => shown == Shown::Waiting || self.obstacle == Some(Readiness::Dialog),
            None => self.status.state == State::Waiting,
        }
    }

    fn find_conversation(&mut self, text: &str) {
        let found = self.occupant.agent().and_then(|agent| agent.conversation_in(text));
        if found.is_some() && found != self.conversation {
            self.events.extend(found.clone().map(Event::Conversation));
            self.conversation = found;
        }
    }

    fn follow_foreground(&mut self, look: &mut Look) {
        let Some(foreground) = (!self.pinned).then(|| look.terminal.foreground()).flatten() else { return };
        let command = look.terminal.command_line(foreground.group);
        if command.is_empty() && foreground.is_root {
            return;
        }
        let occupant = Occupant::of(&command, foreground.is_root, &self.profiles);
        let name = occupant.agent().map(|agent| agent.name());
        if name != self.occupant.agent().map(|agent| agent.name()) {
            self.events.push(Event::Agent(name.map(str::to_owned)));
            (self.shown, self.knows_prompt) = (None, false);
            self.draft.clear();
            if let Some(turn) = &mut self.turn {
                turn.hand_over(look.now);
            }
        }
        self.occupant = occupant;
    }

    fn press(&mut self, key: Key, now: Instant) {
        self.look_soon(now);
        let is_agent = self.is_agent();
        if let Some(turn) = &mut self.turn
            && (key == Key::Interrupt || (key == Key::Escape && is_agent))
        {
            turn.interrupted = Some(now);
        }
        if self.in_dialog() {
            return;
        }
        let edits_lines = self.profile().is_some_and(|profile| profile.rules.is_some());
        let submits = match key {
            Key::Enter => !(edits_lines && self.draft.ends_with(b'\\')),
            Key::LineFeed => !edits_lines,
            _ => false,
        };
        if submits { self.submit(edits_lines, now) } else { self.draft.press(key, now) }
    }

    fn submit(&mut self, edits_lines: bool, now: Instant) {
        let is_blank = !self.half_typed() && (edits_lines || self.occupant.is_shell());
        let patience = if self.draft.is_slash_command() { BRIEF_START } else { Turn::usual_patience(self.profile()) };
        self.draft.clear();
        self.obstacle = None;
        if matches!(self.occupant, Occupant::Shell) {
            self.evidence.lines_ahead += 1;
        }
        // A prompt submitted during a turn joins it.
        if self.turn.is_none() && !is_blank {
            self.begin_turn(patience, "a prompt was submitted", now);
        } else if self.turn.is_some() {
            self.evidence.last_activity = now;
        }
    }

    /// A report acts at once, so that no turn is missed however short it is.
    fn take_report(&mut self, body: &str, now: Instant) {
        let is_news = self.evidence.reports.take(body);
        let Some(report) = self.evidence.reports.overall().filter(|_| is_news) else { return };
        let (reported, reading) = (report.state, Reading::of_report(report));
        self.note(reading.shown, now);
        let worked = self.turn.as_ref().is_some_and(|turn| turn.reported_working);
        match reported {
            Reported::Working => {
                self.show_working(&reading.reason, now);
                self.turn.iter_mut().for_each(|turn| turn.reported_working = true);
            }
            // Without a message, the question is on a screen that is still to be drawn.
            Reported::Blocked if reading.question.is_none() && self.is_agent() => {}
            Reported::Blocked => self.set(State::Waiting, &reading.reason, reading.question),
            Reported::Idle if !worked => {}
            _ => self.end_turn(reading.outcome.unwrap_or(Outcome::Cancelled), &reading.reason),
        }
    }

    /// Records what is shown, and says since when.
    fn note(&mut self, shown: Shown, now: Instant) -> Instant {
        let since = self.shown.filter(|(before, _)| *before == shown).map_or(now, |(_, since)| since);
        self.shown = Some((shown, since));
        since
    }

    fn follow(&mut self, reading: Reading, look: &mut Look) {
        let since = self.note(reading.shown, look.now);
        match reading.shown {
            Shown::Working => {
                // Some agents look busy as they start up.
                if self.turn.is_some() || (self.knows_prompt && look.passed(since + UNPROMPTED)) {
                    self.show_working(&reading.reason, look.now);
                }
            }
            Shown::Waiting if look.passed(since + SETTLE) => {
                self.set(State::Waiting, &reading.reason, reading.question);
            }
            Shown::Idle if reading.source != Source::Rule || look.passed(since + SETTLE) => {
                self.come_to_rest(&reading, since, look);
            }
            Shown::Waiting | Shown::Idle => {}
        }
    }

    fn come_to_rest(&mut self, reading: &Reading, since: Instant, look: &mut Look) {
        self.knows_prompt = true;
        if reading.source == Source::Sign {
            self.evidence.lines_ahead = 0;
        }
        let Some(turn) = &self.turn else { return self.set(self.rest, &reading.reason, None) };
        let ended = match reading.source {
            Source::Sign => true,
            Source::Rule => turn.seen_working,
            // It would have ended the turn as it came, so it is from before.
            Source::Report => false,
        };
        if ended || turn.came_to_nothing(since, &self.evidence, look) {
            let said = reading.outcome.filter(|_| ended);
            let outcome = said.unwrap_or_else(|| turn.outcome(self.profile(), look));
            self.end_turn(outcome, &reading.reason);
        } else {
            self.set(State::Working, "its dialog was answered", None);
        }
    }

    /// Looks for what would be in the way of a prompt.
    fn check_input(&mut self, look: &mut Look) {
        self.obstacle = None;
        if self.turn.is_some() || !matches!(self.shown, Some((Shown::Idle, _))) {
            return;
        }
        self.draft.compare_with_screen(look);
        let Some(profile) = self.profile() else { return };
        // Reports say nothing of a menu that the user opened, or of a prompt that the agent put back in its input.
        self.obstacle = match self.reader(look).by_rules(profile).map(|reading| reading.shown) {
            Some(Shown::Waiting) => Some(Readiness::Dialog),
            Some(Shown::Idle) if profile.draft.as_ref().is_some_and(|d| d.is_match(&look.screen().before_cursor())) => {
                Some(Readiness::HalfTyped)
            }
            _ => None,
        };
    }

    fn begin_first_turn(&mut self, now: Instant) {
        if std::mem::take(&mut self.prompted) {
            self.begin_turn(COLD_START, "it was started with a prompt", now);
        }
    }

    fn begin_turn(&mut self, patience: Duration, reason: &str, now: Instant) {
        self.turn = Some(Turn::new(now, patience));
        self.evidence.prompted(now);
        self.status.turn += 1;
        self.was_ready = false;
        self.set(State::Working, reason, None);
    }

    fn show_working(&mut self, reason: &str, now: Instant) {
        if self.turn.is_none() {
            // What we took for a new line in the draft was what submitted it.
            if self.draft.ends_with(b'\n') {
                self.draft.clear();
            }
            self.begin_turn(BRIEF_START, reason, now);
        }
        self.turn.iter_mut().for_each(|turn| turn.seen_working = true);
        self.set(State::Working, reason, None);
    }

    fn end_turn(&mut self, outcome: Outcome, reason: &str) {
        if self.turn.take().is_some() {
            self.rest = State::Done;
            self.set(State::Done, reason, None);
            self.events.push(Event::Done { turn: self.status.turn, outcome, reason: reason.to_owned() });
        }
    }

    fn set(&mut self, state: State, reason: &str, question: Option<String>) {
        if state != self.status.state || (question.is_some() && question != self.status.question) {
            self.status = Status { state, turn: self.status.turn, reason: reason.to_owned(), question };
            self.events.push(Event::State(self.status.clone()));
        }
    }
}
