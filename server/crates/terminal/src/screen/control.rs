//! What each control code and escape sequence does. Where terminals differ, this follows xterm.js.

use std::cell::RefCell;
use std::time::Duration;

use alacritty_terminal::grid::Dimensions;
use alacritty_terminal::index::Line;
use vte::ansi::{CharsetIndex, ClearMode, Handler, LineClearMode, Processor, StandardCharset, Timeout};

use super::emulator::{self, Alternate, Emulator};
use super::pen;
use super::scanner::{Csi, Parameters};

const MAX_TITLE_CHARACTERS: usize = 1024;
const MAX_LINK_BYTES: usize = 2048;

/// Synchronised updates are the clients' business, so the parser holds nothing back.
#[derive(Default)]
struct NeverBuffer;

impl Timeout for NeverBuffer {
    fn set_timeout(&mut self, _: Duration) {}

    fn clear_timeout(&mut self) {}

    fn pending_timeout(&self) -> bool {
        false
    }
}

thread_local! {
    /// Only ever given whole sequences, so screens can share it and its large buffer.
    static PARSER: RefCell<Processor<NeverBuffer>> = RefCell::default();
}

fn parse(sequence: &[u8], handler: &mut impl Handler) {
    PARSER.with_borrow_mut(|parser| parser.advance(handler, sequence));
}

/// The number at the start of an OSC.
pub fn osc_code(payload: &[u8]) -> &[u8] {
    payload.split(|&byte| byte == b';').next().unwrap_or_default()
}

impl Emulator {
    pub fn control_code(&mut self, code: u8) {
        match code {
            0x08 => self.term.backspace(),
            b'\t' => self.tab_forward(1),
            b'\n' | 0x0b | 0x0c => {
                self.line_feed();
                if self.modes.newline {
                    self.term.carriage_return();
                }
            }
            b'\r' => self.term.carriage_return(),
            0x0e | 0x0f => self.modes.shifted = code == 0x0e,
            _ => {}
        }
    }

    pub fn escape_sequence(&mut self, sequence: &[u8]) {
        match sequence {
            b"7" => self.term.save_cursor_position(),
            b"8" => self.term.restore_cursor_position(),
            b"#8" => self.term.decaln(),
            b"=" | b">" => self.modes.application_keypad = sequence == b"=",
            b"D" => self.line_feed(),
            b"E" => self.write(b"\r\n"),
            b"H" => self.set_tab_stop(true),
            b"M" => {
                self.term.reverse_index();
                self.term.grid_mut().cursor.input_needs_wrap = false;
            }
            b"c" => {
                self.history.clear();
                *self = Self::new(self.size, std::mem::take(&mut self.history));
            }
            [slot @ (b'(' | b')'), name] => self.term.configure_charset(
                if *slot == b'(' { CharsetIndex::G0 } else { CharsetIndex::G1 },
                if *name == b'0' { StandardCharset::SpecialCharacterAndLineDrawing } else { StandardCharset::Ascii },
            ),
            _ => {}
        }
    }

    pub fn system_command(&mut self, payload: &[u8]) {
        match osc_code(payload) {
            b"0" | b"2" => {
                let title = String::from_utf8_lossy(payload.get(2..).unwrap_or_default());
                self.modes.title = Some(title.chars().filter(|c| !c.is_control()).take(MAX_TITLE_CHARACTERS).collect());
            }
            b"8" if payload.len() > MAX_LINK_BYTES => self.term.set_hyperlink(None),
            b"4" | b"8" | b"10" | b"11" | b"12" | b"104" | b"110" | b"111" | b"112" => {
                parse(&[b"\x1b]", payload, b"\x07"].concat(), &mut self.term);
            }
            _ => {}
        }
    }

    pub fn control_sequence(&mut self, csi: Csi<'_>, bytes: &[u8]) {
        let numbers = csi.parameters();
        match csi.kind() {
            (0, 0, b'm') if csi.is_numeric => self.set_style(&numbers, bytes),
            (0, 0, b'h' | b'l') => numbers.all().iter().for_each(|&mode| match mode {
                4 => self.modes.insert = csi.action == b'h',
                20 => self.modes.newline = csi.action == b'h',
                _ => {}
            }),
            (0, 0, b't') if numbers.get(0) == 22 => self.modes.push_title(),
            (0, 0, b't') if numbers.get(0) == 23 => self.modes.pop_title(),
            (0, 0, _) | (b'?', 0, b'J' | b'K') => self.move_or_edit(csi.action, &numbers),
            (0, b' ', b'q') => self.modes.cursor_style = numbers.get(0),
            (0, b'!', b'p') => self.soft_reset(),
            (b'?', 0, b'h' | b'l') => {
                numbers.all().iter().for_each(|&mode| self.set_private_mode(mode, csi.action == b'h'))
            }
            (b'>', 0, b'm') if matches!(numbers.get(0), 0 | 4) => self.modes.modify_other_keys = numbers.get(1),
            (b'>', 0, b'u') => self.keyboard.push(numbers.get(0)),
            (b'<', 0, b'u') => self.keyboard.pop(numbers.count(0)),
            (b'=', 0, b'u') => self.keyboard.set(numbers.get(0), numbers.get(1)),
            _ => {}
        }
    }

    fn set_style(&mut self, numbers: &Parameters, sequence: &[u8]) {
        if !(numbers.is_complete && pen::try_apply(numbers.all(), &mut self.term.grid_mut().cursor.template)) {
            parse(sequence, &mut pen::WithBlink(&mut self.term));
        }
    }

    fn move_or_edit(&mut self, action: u8, numbers: &Parameters) {
        let (row, column) = self.cursor();
        let count = numbers.count(0);
        // The margins stop a cursor that starts inside them.
        let up = row.saturating_sub(count).max(if row >= self.region.start { self.region.start } else { 0 });
        let down = if row < self.region.end { (row + count).min(self.region.end - 1) } else { row + count };
        match action {
            b'A' => self.move_to(up, column),
            b'B' | b'e' => self.move_to(down, column),
            b'C' | b'a' => self.move_to(row, column + count),
            b'D' => self.move_to(row, column.saturating_sub(count)),
            b'E' => self.move_to(down, 0),
            b'F' => self.move_to(up, 0),
            b'G' | b'`' => self.move_to(row, count - 1),
            b'H' | b'f' => self.move_from_origin(count - 1, numbers.count(1) - 1),
            b'd' => self.move_from_origin(count - 1, column),
            b'I' => self.tab_forward(count),
            b'Z' => self.move_to(row, (0..column).rev().filter(|&it| self.tab_stops[it]).nth(count - 1).unwrap_or(0)),
            b'g' if numbers.get(0) == 0 => self.set_tab_stop(false),
            b'g' if numbers.get(0) == 3 => self.tab_stops.fill(false),
            b'J' => self.erase_in_display(numbers.get(0)),
            b'K' => self.erase_in_line(numbers.get(0)),
            b'L' | b'M' if self.region.contains(&row) => {
                if action == b'L' {
                    self.term.insert_blank_lines(count)
                } else {
                    self.term.delete_lines(count)
                }
                self.move_to(row, 0);
            }
            b'@' => self.term.insert_blank(count),
            b'P' => self.term.delete_chars(count.min(self.size.columns() - column)),
            b'X' => self.term.erase_chars(count),
            b'S' => self.scroll_up(count),
            b'T' if numbers.all().len() == 1 => self.term.scroll_down(count),
            b'b' => {
                let repeats = self.last_character.into_iter().cycle().take(count.min(self.size.columns() * 4));
                repeats.for_each(|character| self.print(character));
            }
            b'r' => self.set_region(count - 1, numbers.get(1).into()),
            b's' => self.term.save_cursor_position(),
            b'u' => self.term.restore_cursor_position(),
            _ => {}
        }
    }

    fn move_from_origin(&mut self, row: usize, column: usize) {
        let row = if self.modes.origin { (self.region.start + row).min(self.region.end - 1) } else { row };
        self.move_to(row, column);
    }

    fn tab_forward(&mut self, count: usize) {
        let (row, column) = self.cursor();
        if !self.grid().cursor.input_needs_wrap {
            let stop = (column + 1..self.size.columns()).filter(|&it| self.tab_stops[it]).nth(count - 1);
            self.move_to(row, stop.unwrap_or(usize::MAX));
        }
    }

    fn set_tab_stop(&mut self, on: bool) {
        let (_, column) = self.cursor();
        self.tab_stops[column] = on;
    }

    fn erase_in_line(&mut self, part: u16) {
        match (part, self.cursor()) {
            // Resetting a row touches only the cells that were written.
            (2, (row, _)) | (0, (row, 0)) => self.term.grid_mut().reset_region(Line::from(row)..=Line::from(row)),
            (0, _) => self.term.clear_line(LineClearMode::Right),
            (1, _) => self.term.clear_line(LineClearMode::Left),
            _ => {}
        }
    }

    fn erase_in_display(&mut self, part: u16) {
        let line = Line::from(self.cursor().0);
        match part {
            0 => self.term.clear_screen(ClearMode::Below),
            1 => {
                self.term.grid_mut().reset_region(..line);
                self.term.clear_line(LineClearMode::Left);
            }
            2 => self.term.grid_mut().reset_region(..),
            3 if self.alternate.is_none() => self.history.clear(),
            _ => {}
        }
    }

    /// An `end` of 0 is the bottom of the screen.
    fn set_region(&mut self, start: usize, end: usize) {
        let rows = self.size.screen_lines();
        let end = if end == 0 { rows } else { end.min(rows) };
        if start + 1 < end {
            self.region = start..end;
            self.term.set_scrolling_region(start + 1, Some(end));
            self.move_from_origin(0, 0);
        }
    }

    fn soft_reset(&mut self) {
        let point = self.grid().cursor.point;
        self.modes.soft_reset();
        self.set_region(0, 0);
        let grid = self.term.grid_mut();
        (grid.cursor, grid.saved_cursor) = Default::default();
        grid.cursor.point = point;
    }

    fn set_private_mode(&mut self, mode: u16, on: bool) {
        match mode {
            6 => {
                self.modes.origin = on;
                self.move_from_origin(0, 0);
            }
            7 => self.modes.no_wrap = !on,
            47 | 1047 | 1049 if on => self.enter_alternate_screen(mode),
            47 | 1047 | 1049 => self.leave_alternate_screen(mode),
            1048 if on => self.term.save_cursor_position(),
            1048 => self.term.restore_cursor_position(),
            _ => self.modes.set_private(mode, on),
        }
    }

    fn enter_alternate_screen(&mut self, mode: u16) {
        if self.alternate.is_some() {
            return;
        }
        if mode == 1049 {
            self.term.save_cursor_position();
        }
        let mut grid = emulator::blank_grid(self.size);
        grid.cursor = self.grid().cursor.clone();
        grid.reset_region(..);
        let primary_grid = std::mem::replace(self.term.grid_mut(), grid);
        self.alternate = Some(Alternate { mode, primary_grid, primary_keyboard: std::mem::take(&mut self.keyboard) });
    }

    fn leave_alternate_screen(&mut self, mode: u16) {
        if let Some(Alternate { mut primary_grid, primary_keyboard, .. }) = self.alternate.take() {
            primary_grid.cursor = self.grid().cursor.clone();
            *self.term.grid_mut() = primary_grid;
            self.keyboard = primary_keyboard;
        }
        if mode == 1049 {
            self.term.restore_cursor_position();
        }
    }
}
