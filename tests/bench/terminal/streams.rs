//! What the programs in the terminals print. It is the same on every run.

const WORDS: [&str; 16] = [
    "compiling",
    "warning:",
    "src/service/orders.rs",
    "test",
    "ok",
    "request",
    "finished",
    "in",
    "expected",
    "found",
    "module",
    "the",
    "cache",
    "resolved",
    "->",
    "node_modules/.bin",
];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }

    fn word(&mut self) -> String {
        if self.below(5) == 0 { self.below(100_000).to_string() } else { WORDS[self.below(WORDS.len())].to_owned() }
    }

    fn words(&mut self, most: usize) -> String {
        (0..=most / 2 + self.below(most / 2)).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }
}

/// Lines of a build log, about 70 bytes each.
pub fn plain(lines: usize) -> String {
    let mut random = Random(1);
    (0..lines).map(|_| random.words(11) + "\r\n").collect()
}

/// What an agent's interface does: coloured lines scroll up while a status area below is redrawn.
pub fn tui(frames: usize) -> String {
    let mut random = Random(2);
    let mut frame = |_| {
        let mut frame = String::from("\x1b[?2026h\x1b[?25l");
        for row in 30..40 {
            let [red, green, blue, indexed] = [(); 4].map(|()| random.below(256));
            let (left, right) = (random.words(4), random.words(4));
            frame += &format!("\x1b[{row};1H\x1b[2K\x1b[38;2;{red};{green};{blue}m│ {left}\x1b[0m ");
            frame += &format!("\x1b[1;38;5;{indexed}m⠹ {right}\x1b[0m");
        }
        frame + &format!("\x1b[40;1H\x1b[32m✓\x1b[0m {}\r\n\x1b[?25h\x1b[?2026l", random.words(8))
    };
    (0..frames).map(&mut frame).collect()
}

/// Rows of 1,000 columns in which every character is wide and has colours of its own.
pub fn coloured_wide(rows: usize) -> String {
    let mut random = Random(3);
    let mut cell = || {
        let [red, green, blue, back_red, back_green, back_blue] = [(); 6].map(|()| random.below(256));
        let character = char::from_u32(0x4e00 + random.below(20_000) as u32).unwrap();
        format!("\x1b[38;2;{red};{green};{blue};48;2;{back_red};{back_green};{back_blue}m{character}")
    };
    (0..rows).map(|_| (0..500).map(|_| cell()).collect::<String>()).collect::<Vec<_>>().join("\r\n")
}
