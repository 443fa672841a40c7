//! The settings of a terminal that a program changes and a late client must be told.

use super::paint::put;

/// The private modes that are remembered, with their first values.
const PRIVATE_MODES: [(u16, bool); 17] = [
    (1, false),    // application cursor keys
    (5, false),    // reverse video
    (9, false),    // mouse presses
    (12, false),   // blinking cursor
    (25, true),    // visible cursor
    (66, false),   // application keypad
    (1000, false), // mouse buttons
    (1002, false), // mouse drags
    (1003, false), // all mouse motion
    (1004, false), // focus events
    (1005, false), // UTF-8 mouse positions
    (1006, false), // SGR mouse positions
    (1007, false), // the wheel sends arrow keys
    (1015, false), // urxvt mouse positions
    (1016, false), // mouse positions in pixels
    (2004, false), // bracketed paste
    (2031, false), // reports of a changed colour scheme
];
const MAX_STACK: usize = 16;

#[derive(Default)]
pub struct Modes {
    /// In the order of their last change, since one mouse mode replaces another.
    private: Vec<(u16, bool)>,
    pub no_wrap: bool,
    pub origin: bool,
    pub insert: bool,
    pub newline: bool,
    pub application_keypad: bool,
    /// The G1 character set is in use.
    pub shifted: bool,
    pub cursor_style: u16,
    pub modify_other_keys: u16,
    pub title: Option<String>,
    title_stack: Vec<Option<String>>,
}

impl Modes {
    pub fn private(&self, mode: u16) -> Option<bool> {
        self.private.iter().chain(&PRIVATE_MODES).find(|(known, _)| *known == mode).map(|&(_, on)| on)
    }

    pub fn set_private(&mut self, mode: u16, on: bool) {
        if self.private(mode).is_some() {
            self.private.retain(|&(known, _)| known != mode);
            self.private.push((mode, on));
        }
    }

    pub fn push_title(&mut self) {
        push_bounded(&mut self.title_stack, self.title.clone());
    }

    pub fn pop_title(&mut self) {
        if let Some(title) = self.title_stack.pop() {
            self.title = title;
        }
    }

    pub fn soft_reset(&mut self) {
        self.private.retain(|&(mode, _)| !matches!(mode, 1 | 25 | 66));
        (self.no_wrap, self.origin, self.insert, self.application_keypad, self.shifted) = Default::default();
    }

    /// Sets all but the origin mode, which moves the cursor.
    pub fn redraw(&self, out: &mut Vec<u8>) {
        for &(mode, on) in &self.private {
            put!(out, "\x1b[?{mode}{}", if on { 'h' } else { 'l' });
        }
        let switches = [
            (self.no_wrap, "\x1b[?7l"),
            (self.insert, "\x1b[4h"),
            (self.newline, "\x1b[20h"),
            (self.application_keypad, "\x1b="),
            (self.shifted, "\x0e"),
        ];
        out.extend(switches.iter().filter(|(on, _)| *on).flat_map(|(_, sequence)| sequence.bytes()));
        if self.cursor_style != 0 {
            put!(out, "\x1b[{} q", self.cursor_style);
        }
        if self.modify_other_keys != 0 {
            put!(out, "\x1b[>4;{}m", self.modify_other_keys);
        }
        for (depth, title) in self.title_stack.iter().chain([&self.title]).enumerate() {
            if depth > 0 {
                out.extend_from_slice(b"\x1b[22;0t");
            }
            if let Some(title) = title {
                put!(out, "\x1b]0;{title}\x07");
            }
        }
    }
}

/// The flags of the kitty keyboard protocol. Each of the two screens has its own.
#[derive(Default)]
pub struct Keyboard {
    pub flags: u16,
    stack: Vec<u16>,
}

impl Keyboard {
    pub fn push(&mut self, flags: u16) {
        push_bounded(&mut self.stack, std::mem::replace(&mut self.flags, flags));
    }

    pub fn pop(&mut self, count: usize) {
        for _ in 0..count.min(MAX_STACK + 1) {
            self.flags = self.stack.pop().unwrap_or(0);
        }
    }

    pub fn set(&mut self, flags: u16, how: u16) {
        self.flags = match how {
            2 => self.flags | flags,
            3 => self.flags & !flags,
            _ => flags,
        };
    }

    pub fn redraw(&self, out: &mut Vec<u8>) {
        for (depth, flags) in self.stack.iter().chain([&self.flags]).enumerate() {
            match (depth, flags) {
                (0, 0) => {}
                (0, _) => put!(out, "\x1b[={flags};1u"),
                _ => put!(out, "\x1b[>{flags}u"),
            }
        }
    }
}

fn push_bounded<T>(stack: &mut Vec<T>, item: T) {
    if stack.len() == MAX_STACK {
        stack.remove(0);
    }
    stack.push(item);
}
