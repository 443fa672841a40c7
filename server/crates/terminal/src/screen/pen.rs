//! The sequences that set the style of the text to come.

use alacritty_terminal::Term;
use alacritty_terminal::event::VoidListener;
use alacritty_terminal::term::cell::{Cell, Flags};
use vte::ansi::{Attr, Color, Handler, NamedColor, Rgb};

/// alacritty does not blink, and has this bit to spare.
pub const BLINK: Flags = Flags::from_bits_retain(1 << 15);
const _: () = assert!(!Flags::all().intersects(BLINK));

const BASIC_COLORS: [NamedColor; 8] = {
    use NamedColor::{Black, Blue, Cyan, Green, Magenta, Red, White, Yellow};
    [Black, Red, Green, Yellow, Blue, Magenta, Cyan, White]
};

/// Takes any style from the general parser.
pub struct WithBlink<'a>(pub &'a mut Term<VoidListener>);

impl Handler for WithBlink<'_> {
    fn terminal_attribute(&mut self, attribute: Attr) {
        match attribute {
            Attr::BlinkSlow | Attr::BlinkFast => self.0.grid_mut().cursor.template.flags.insert(BLINK),
            Attr::CancelBlink => self.0.grid_mut().cursor.template.flags.remove(BLINK),
            other => self.0.terminal_attribute(other),
        }
    }
}

/// Applies the parameters of an SGR sequence, or says that it cannot and leaves the pen as it was. It knows the
/// commonest, which are most of a coloured stream, and over which the general parser is slow.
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
