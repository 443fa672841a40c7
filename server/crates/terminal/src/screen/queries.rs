//! The questions that programs ask a terminal, and their answers.

use vte::ansi::{NamedColor, Rgb};

use super::control::osc_code;
use super::emulator::Emulator;
use super::scanner::{Csi, ESC, Token};

/// A VT220 with colour.
const IDENTITY: &str = "\x1b[?62;22c";
/// Programs divide by the size of a cell in pixels, so it cannot be given as unknown.
const CELL_WIDTH: usize = 8;
const CELL_HEIGHT: usize = 16;
/// No query that is answered here is longer.
const MAX_QUERY: usize = 128;

/// The answer to a token, if it is a query that needs no real terminal.
#[inline]
pub fn answer(token: Token<'_>, emulator: &Emulator) -> Option<String> {
    match token {
        Token::Csi(csi) if b"cnpqtu".contains(&csi.action) || csi.body == b"?4" => control_sequence(csi, emulator),
        Token::Escape(b"Z") => Some(IDENTITY.into()),
        // Saying so is what makes agents report their status.
        Token::Osc { payload: b"7501;?", .. } => Some("\x1b]7501;?\x1b\\".into()),
        // Requests for a terminfo entry or a setting, which may be declined.
        Token::Dcs([kind @ (b'+' | b'$'), b'q', name @ ..]) if name.len() < MAX_QUERY - 6 => {
            let name =
                str::from_utf8(name).ok().filter(|it| *kind == b'+' && it.bytes().all(|b| b.is_ascii_hexdigit()));
            Some(format!("\x1bP0{}r{}\x1b\\", char::from(*kind), name.unwrap_or_default()))
        }
        _ => None,
    }
}

fn control_sequence(csi: Csi<'_>, emulator: &Emulator) -> Option<String> {
    let modes = &emulator.modes;
    let (cols, rows) = (usize::from(emulator.size.cols()), usize::from(emulator.size.rows()));
    let (row, column) = emulator.cursor();
    let (row, column) = (row.saturating_sub(if modes.origin { emulator.region.start } else { 0 }) + 1, column + 1);
    let mode_value = |on: Option<bool>| on.map_or(0, |on| if on { 1 } else { 2 });
    Some(match (csi.kind(), csi.parameters().get(0)) {
        ((0, 0, b'c'), 0) => IDENTITY.into(),
        ((b'>', 0, b'c'), 0) => "\x1b[>1;10;0c".into(),
        ((b'=', 0, b'c'), 0) => "\x1bP!|00000000\x1b\\".into(),
        ((b'>', 0, b'q'), 0) => concat!("\x1bP>|ramet(", env!("CARGO_PKG_VERSION"), ")\x1b\\").into(),
        ((0, 0, b'n'), 5) => "\x1b[0n".into(),
        ((0, 0, b'n'), 6) => format!("\x1b[{row};{column}R"),
        ((b'?', 0, b'n'), 6) => format!("\x1b[?{row};{column}R"),
        ((b'?', 0, b'u'), _) => format!("\x1b[?{}u", emulator.keyboard.flags),
        ((b'?', 0, b'm'), 4) => format!("\x1b[>4;{}m", modes.modify_other_keys),
        ((0, 0, b't'), 14) => format!("\x1b[4;{};{}t", rows * CELL_HEIGHT, cols * CELL_WIDTH),
        ((0, 0, b't'), 16) => format!("\x1b[6;{CELL_HEIGHT};{CELL_WIDTH}t"),
        ((0, 0, b't'), 18) => format!("\x1b[8;{rows};{cols}t"),
        ((0, b'$', b'p'), mode) => {
            let on = [(4, modes.insert), (20, modes.newline)].into_iter().find(|it| it.0 == mode).map(|it| it.1);
            format!("\x1b[{mode};{}$y", mode_value(on))
        }
        ((b'?', b'$', b'p'), mode) => {
            let on = match mode {
                6 => Some(modes.origin),
                7 => Some(!modes.no_wrap),
                47 | 1047 | 1049 => Some(emulator.alternate.is_some()),
                2026 => Some(false),
                _ => modes.private(mode),
            };
            format!("\x1b[?{mode};{}$y", mode_value(on))
        }
        _ => return None,
    })
}

/// How many of an unfinished sequence's last bytes could still become a query that [`answer`] knows.
pub fn possible_start(unfinished: &[u8]) -> usize {
    match unfinished {
        [ESC, b'[', ..] | [ESC, b'P'] | [ESC, b'P', b'+' | b'$', ..] if unfinished.len() < MAX_QUERY => {
            unfinished.len()
        }
        [ESC, b']', rest @ ..] if b"7501;?\x1b".starts_with(rest) => unfinished.len(),
        [.., ESC] => 1,
        _ => 0,
    }
}

/// A program's question about one colour.
#[derive(Debug)]
pub struct ColorQuery {
    /// `10`, `11` or `12` for the text, background and cursor, or `4;N` for the palette.
    pub(crate) slot: String,
    index: usize,
    set_by_program: Option<Rgb>,
    terminator: &'static str,
}

impl ColorQuery {
    /// The answer, given what a real terminal last said.
    pub(crate) fn answer(&self, reported: Option<&String>) -> String {
        let spell = |Rgb { r, g, b }| format!("rgb:{r:02x}{r:02x}/{g:02x}{g:02x}/{b:02x}{b:02x}");
        let color = self.set_by_program.map(spell).or(reported.cloned());
        format!("\x1b]{};{}{}", self.slot, color.unwrap_or_else(|| spell(xterm_color(self.index))), self.terminator)
    }
}

/// The colours that an OSC asks for.
pub fn colors(payload: &[u8], ends_in_bell: bool, emulator: &Emulator) -> impl Iterator<Item = ColorQuery> {
    let number = |digits: &[u8]| str::from_utf8(digits).ok()?.parse::<u8>().ok().map(usize::from);
    let fields = || payload.split(|&byte| byte == b';').skip(1);
    let slots: Vec<(String, usize)> = match number(osc_code(payload)) {
        Some(4) => {
            let asked = fields().step_by(2).zip(fields().skip(1).step_by(2)).filter(|(_, value)| value == b"?");
            asked.filter_map(|(index, _)| number(index)).map(|index| (format!("4;{index}"), index)).collect()
        }
        Some(first @ 10..=12) => {
            let asked = (first..=12).zip(fields()).filter(|(_, value)| value == b"?");
            asked.map(|(code, _)| (code.to_string(), NamedColor::Foreground as usize + code - 10)).collect()
        }
        _ => Vec::new(),
    };
    let terminator = if ends_in_bell { "\x07" } else { "\x1b\\" };
    let set = emulator.term.colors();
    slots.into_iter().map(move |(slot, index)| ColorQuery { slot, index, set_by_program: set[index], terminator })
}

/// xterm's palette, with light text on black.
fn xterm_color(index: usize) -> Rgb {
    const BASIC: [u32; 16] = [
        0x000000, 0xcd0000, 0x00cd00, 0xcdcd00, 0x0000ee, 0xcd00cd, 0x00cdcd, 0xe5e5e5, 0x7f7f7f, 0xff0000, 0x00ff00,
        0xffff00, 0x5c5cff, 0xff00ff, 0x00ffff, 0xffffff,
    ];
    let level = |step: usize| [0, 95, 135, 175, 215, 255][step % 6];
    let [_, r, g, b] = match index {
        0..16 => BASIC[index].to_be_bytes(),
        16..232 => [0, level((index - 16) / 36), level((index - 16) / 6), level(index - 16)],
        232..256 => [(index - 232) as u8 * 10 + 8; 4],
        _ if index == NamedColor::Background as usize => BASIC[0].to_be_bytes(),
        _ => BASIC[7].to_be_bytes(),
    };
    Rgb { r, g, b }
}
