//! Interleaved runs, medians and ratios, printed as Markdown.

use std::time::Instant;

/// How many times each contender runs.
pub const RUNS: usize = 5;

pub fn milliseconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64() * 1000.0
}

pub fn percentile(samples: &mut [f64], percent: usize) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[(samples.len() * percent / 100).min(samples.len() - 1)]
}

/// The median of each contender's runs. They take turns, so that a slow moment of the machine hits them alike.
pub fn interleave<C: Copy>(contenders: &[C], mut measure: impl FnMut(C) -> Option<f64>) -> Vec<Option<f64>> {
    let mut samples = vec![Vec::new(); contenders.len()];
    let mut order: Vec<_> = (0..contenders.len()).collect();
    for _ in 0..RUNS {
        order.iter().for_each(|&turn| samples[turn].extend(measure(contenders[turn])));
        // None always comes after the same one, whose deleted files slow the filesystem for a while.
        order.reverse();
    }
    samples.iter_mut().map(|samples| (!samples.is_empty()).then(|| percentile(samples, 50))).collect()
}

#[derive(Clone, Copy)]
pub enum Better {
    Lower,
    Higher,
}

pub fn header(title: &str, contenders: &[&str]) {
    println!("\n| {title} | {} |\n|---|{}", contenders.join(" | "), "---:|".repeat(contenders.len()));
}

/// A peer's cell also says how many times better the first contender is.
pub fn row(label: &str, better: Better, own_columns: usize, figures: &[Option<f64>]) {
    let cells = figures.iter().enumerate().map(|(column, figure)| match (*figure, figures[0]) {
        (Some(peer), Some(own)) if column >= own_columns && own > 0.0 => {
            let ratio = match better {
                Better::Lower => peer / own,
                Better::Higher => own / peer,
            };
            format!("{} ({}x)", rounded(peer), rounded(ratio))
        }
        (figure, _) => figure.map(rounded).unwrap_or_default(),
    });
    println!("| {label} | {} |", cells.collect::<Vec<_>>().join(" | "));
}

fn rounded(figure: f64) -> String {
    let decimals = [1.0, 20.0].iter().filter(|limit| figure < **limit).count();
    format!("{figure:.decimals$}")
}
