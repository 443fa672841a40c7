//! Merges one text file, and finds the lines that clash.

use std::ops::Range;

use gix::diff::blob::{Algorithm, Diff, Hunk, InternedInput};
use gix::merge::blob::Resolution;
use gix::merge::blob::builtin_driver::text;

/// The one that git's merge uses.
const ALGORITHM: Algorithm = Algorithm::Histogram;

/// Ranges of lines in our file, and in theirs.
pub type Lines = [Vec<Range<u32>>; 2];

/// For a conflict that has no lines, such as an edit to a deleted file.
pub fn first_lines() -> Lines {
    [0..1, 0..1].map(|line| vec![line])
}

/// `None` if the three merge cleanly.
pub fn conflict(base: &[u8], ours: &[u8], theirs: &[u8]) -> Option<Lines> {
    let options = text::Options { diff_algorithm: ALGORITHM, ..text::Options::default() };
    let (mut merged, mut input) = (Vec::new(), InternedInput::default());
    let resolution = gix::merge::blob::builtin_driver::text(
        &mut merged,
        &mut input,
        Default::default(),
        ours,
        base,
        theirs,
        options,
    );
    if resolution != Resolution::Conflict {
        return None;
    }
    let sides = [ours, theirs].map(|text| text.split_inclusive(|&byte| byte == b'\n').collect::<Vec<_>>());
    let text = |side: usize, hunk: &Hunk| sides[side][hunk.after.start as usize..hunk.after.end as usize].concat();
    let (mut lines, their_hunks) = (Lines::default(), hunks(base, theirs));
    for one in hunks(base, ours) {
        // Changes clash when no unchanged line lies between them.
        let from = their_hunks.partition_point(|other| other.before.end < one.before.start);
        for other in their_hunks[from..].iter().take_while(|other| other.before.start <= one.before.end) {
            let clashing = match one.before == other.before {
                // Lines that both sides put in the same place are no part of the conflict.
                true => hunks(&text(0, &one), &text(1, other))
                    .into_iter()
                    .map(|inner| [shift(inner.before, one.after.start), shift(inner.after, other.after.start)])
                    .collect(),
                false => vec![[one.after.clone(), other.after.clone()]],
            };
            for (side, range) in clashing.into_iter().flat_map(|ranges| ranges.into_iter().enumerate()) {
                // Deleted lines are shown on the one that took their place.
                let start = range.start.min((sides[side].len() as u32).saturating_sub(1));
                lines[side].push(start..range.end.max(start + 1));
            }
        }
    }
    lines.iter_mut().for_each(Vec::dedup);
    Some(if lines[0].is_empty() { first_lines() } else { lines })
}

fn hunks(before: &[u8], after: &[u8]) -> Vec<Hunk> {
    let input = InternedInput::new(before, after);
    let mut diff = Diff::compute(ALGORITHM, &input);
    diff.postprocess_no_heuristic(&input);
    diff.hunks().collect()
}

fn shift(range: Range<u32>, by: u32) -> Range<u32> {
    range.start + by..range.end + by
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each letter is a line.
    fn clash(base: &str, ours: &str, theirs: &str) -> Option<String> {
        let [base, ours, theirs] =
            [base, ours, theirs].map(|text| text.bytes().flat_map(|line| [line, b'\n']).collect::<Vec<_>>());
        conflict(&base, &ours, &theirs).map(|lines| format!("{lines:?}"))
    }

    #[test]
    fn finds_the_lines_of_each_side() {
        assert_eq!(clash("abcde", "Xbcde", "abcdY"), None);
        assert_eq!(clash("abcde", "abXde", "abXde"), None);
        assert_eq!(clash("abcdefg", "12abcdXfg", "abcdYfg").unwrap(), "[[6..7], [4..5]]");
        assert_eq!(clash("abcde", "aXcde", "abYde").unwrap(), "[[1..2], [2..3]]");
        assert_eq!(clash("abc", "ab", "abY").unwrap(), "[[1..2], [2..3]]");
        assert_eq!(clash("", "abXd", "abYd").unwrap(), "[[2..3], [2..3]]");
    }
}
