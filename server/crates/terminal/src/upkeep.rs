//! When to spend time on making a screen small. An idle one needs no timer.

use std::time::{Duration, Instant};

use crate::Screen;

const COMPRESS_AFTER: Duration = Duration::from_millis(100);
const REST_AFTER: Duration = Duration::from_millis(700);
/// Bytes a second. History that comes faster is dropped again too soon to be worth compressing.
const FLOOD_RATE: f64 = 5e6;

#[derive(Default)]
pub(crate) struct Upkeep {
    compress_at: Option<Instant>,
    rest_at: Option<Instant>,
    /// Since when output has been counted, and how much there was.
    recent: Option<(Instant, usize)>,
}

impl Upkeep {
    pub fn note_activity(&mut self, output_bytes: usize, now: Instant) {
        self.recent.get_or_insert((now, 0)).1 += output_bytes;
        self.compress_at.get_or_insert(now + COMPRESS_AFTER);
        self.rest_at = Some(now + REST_AFTER);
    }

    pub fn due(&self) -> Option<Instant> {
        self.compress_at.or(self.rest_at)
    }

    /// Takes one short step, if one is due.
    pub fn run(&mut self, screen: &mut Screen, now: Instant) {
        if self.compress_at.take_if(|due| *due <= now).is_some() {
            let is_flood = |(since, bytes): (Instant, usize)| bytes as f64 > (now - since).as_secs_f64() * FLOOD_RATE;
            if self.recent.take().is_some_and(is_flood) {
                self.compress_at = Some(now + COMPRESS_AFTER);
            } else if screen.compress() {
                self.compress_at = Some(now);
            }
        } else if self.compress_at.is_none() && self.rest_at.take_if(|due| *due <= now).is_some() {
            screen.rest();
        }
    }
}
