//! Aligned columns.

use console::{measure_text_width, style};

use super::output;

enum Row {
    Cells(Vec<String>),
    /// Belongs to the row above, and ignores the columns.
    Note(String),
}

/// Cells may be styled, and must be plain otherwise. A column with no content is left out.
pub struct Table {
    headings: &'static [&'static str],
    rows: Vec<Row>,
}

impl Table {
    /// Without headings, the rows stand alone.
    pub fn new(headings: &'static [&'static str]) -> Self {
        Self { headings, rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl Into<Vec<String>>) {
        self.rows.push(Row::Cells(cells.into()));
    }

    pub fn note(&mut self, note: String) {
        self.rows.push(Row::Note(note));
    }

    pub fn print_or(&self, if_empty: &str) {
        if self.rows.is_empty() { output::line(if_empty) } else { self.print() }
    }

    pub fn print(&self) {
        output::line(self.lines().join("\n"));
    }

    pub fn lines(&self) -> Vec<String> {
        let mut widths = Vec::new();
        for row in &self.rows {
            let Row::Cells(cells) = row else { continue };
            widths.resize(widths.len().max(cells.len()), 0);
            widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = measure_text_width(cell).max(*width));
        }
        for (width, heading) in widths.iter_mut().zip(self.headings).filter(|(width, _)| **width > 0) {
            *width = heading.len().max(*width);
        }
        let align = |cells: &[String]| {
            let shown = cells.iter().zip(&widths).filter(|(_, width)| **width > 0);
            let padded = shown.map(|(cell, width)| console::pad_str(cell, width + 2, console::Alignment::Left, None));
            padded.collect::<String>().trim_end().to_owned()
        };
        let headings: Vec<_> = self.headings.iter().map(|heading| style(heading).dim().to_string()).collect();
        let rows = self.rows.iter().map(|row| match row {
            Row::Cells(cells) => align(cells),
            Row::Note(note) => note.clone(),
        });
        (!headings.is_empty()).then(|| align(&headings)).into_iter().chain(rows).collect()
    }
}
