//! A grid at rest: its characters as a string and its styles as runs.

use alacritty_terminal::grid::Cursor;
use alacritty_terminal::index::Line;
use alacritty_terminal::term::cell::Cell;

use super::emulator::{self, Grid};
use crate::Size;

pub struct PackedGrid {
    characters: Box<str>,
    /// A cell without its character, and how many in a row are like it.
    runs: Box<[(Cell, usize)]>,
    cursor: Cursor<Cell>,
    saved_cursor: Cursor<Cell>,
}

impl PackedGrid {
    /// Leaves a tiny grid in its place.
    pub fn take(grid: &mut Grid) -> Self {
        let grid = std::mem::replace(grid, emulator::blank_grid(Size::new(0, 0)));
        let mut runs: Vec<(Cell, usize)> = Vec::new();
        for style in emulator::rows(&grid).flatten().map(|cell| Cell { c: ' ', ..cell.clone() }) {
            match runs.last_mut() {
                Some((last, count)) if *last == style => *count += 1,
                _ => runs.push((style, 1)),
            }
        }
        let characters = emulator::rows(&grid).flatten().map(|cell| cell.c).collect();
        Self { characters, runs: runs.into(), cursor: grid.cursor, saved_cursor: grid.saved_cursor }
    }

    pub fn unpack(self, size: Size) -> Grid {
        let styles = self.runs.iter().flat_map(|(style, count)| std::iter::repeat_n(style, *count));
        let mut cells = styles.zip(self.characters.chars()).map(|(style, c)| Cell { c, ..style.clone() });
        let mut grid = emulator::blank_grid(size);
        for row in 0..usize::from(size.rows()) {
            grid[Line::from(row)][..].iter_mut().zip(&mut cells).for_each(|(place, cell)| *place = cell);
        }
        (grid.cursor, grid.saved_cursor) = (self.cursor, self.saved_cursor);
        grid
    }
}
