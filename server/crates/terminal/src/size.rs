//! The size of a terminal.

/// Columns and rows, always within the limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    cols: u16,
    rows: u16,
}

impl Size {
    /// A wide character needs two columns, and a scroll region two rows.
    const MIN: u16 = 2;
    const MAX_COLS: u16 = 1000;
    const MAX_ROWS: u16 = 500;
    /// More than a 4K screen holds in the smallest font. A cell can take 100 bytes in memory and in each redraw.
    const MAX_CELLS: u32 = 120_000;

    /// The nearest size that is within the limits.
    pub fn new(cols: u16, rows: u16) -> Self {
        let cols = cols.clamp(Self::MIN, Self::MAX_COLS);
        let max_rows = (Self::MAX_CELLS / u32::from(cols)).min(Self::MAX_ROWS.into()) as u16;
        Self { cols, rows: rows.clamp(Self::MIN, max_rows) }
    }

    pub fn cols(self) -> u16 {
        self.cols
    }

    pub fn rows(self) -> u16 {
        self.rows
    }
}

impl Default for Size {
    fn default() -> Self {
        Self::new(80, 24)
    }
}
