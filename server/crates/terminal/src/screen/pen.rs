//! The commonest colour sequences, read directly. They are most of a coloured stream, and the general parser is
//! slow over them.

use alacritty_terminal::term::cell::{Cell, Flags};
use vte::ansi::{Color, NamedColor, Rgb};

const BASIC_COLORS: [NamedColor; 8] = {
    use NamedColor::{Black, Blue, Cyan, Green, Magenta, Red, White, Yellow};
    [Black, Red, Green, Yellow, Blue, Magenta, Cyan, White]
};

/// Applies the parameters of an SGR sequence, or says that it cannot and leaves the pen as it was.
#[inline]
pub fn try_apply(mut parameters: &[u16], pen: &mut Cell) -> bool {
    if pen.extra.is_some() {
        return false;
    }
    let (mut fg, mut bg, mut flags) = (pen.fg, pen.bg, pen.flags);
    while let Some(&code) = parameters.split_off_first() {
        match code {
            0 => Cell { fg, bg, flags, .. } = Cell::default(),
            1 => flags |= Flags::BOLD,
            2 => flags |= Flags::DIM,
            22 => flags -= Flags::DIM_BOLD,
            30..=37 => fg = Color::Named(BASIC_COLORS[usize::from(code - 30)]),
            39 => fg = Color::Named(NamedColor::Foreground),
            49 => bg = Color::Named(NamedColor::Background),
            38 | 48 => {
                let color;
                (color, parameters) = match *parameters {
                    [5, index @ 0..256, ref rest @ ..] => (Color::Indexed(index as u8), rest),
                    [2, r @ 0..256, g @ 0..256, b @ 0..256, ref rest @ ..] => {
                        (Color::Spec(Rgb { r: r as u8, g: g as u8, b: b as u8 }), rest)
                    }
                    _ => return false,
                };
                *if code == 38 { &mut fg } else { &mut bg } = color;
            }
            _ => return false,
        }
    }
    (pen.fg, pen.bg, pen.flags) = (fg, bg, flags);
    true
}
