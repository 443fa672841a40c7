//! The daemon's log: one file and its predecessor, each bounded. `RAMET_LOG` sets the level.

use std::{env, fs::File, os::unix::fs::OpenOptionsExt, panic, sync::Mutex};

use file_rotate::{ContentLimit, FileRotate, compression::Compression, suffix::AppendCount};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::{filter::Targets, layer::SubscriberExt, util::SubscriberInitExt};

use crate::home::Home;

const MAX_FILE_BYTES: usize = 2 << 20;

pub fn start(home: &Home) {
    let mut private = File::options();
    private.read(true).append(true).create(true).mode(0o600);
    let limit = ContentLimit::BytesSurpassed(MAX_FILE_BYTES);
    let file = FileRotate::new(home.log_file(), AppendCount::new(1), limit, Compression::None, Some(private));
    let level = env::var("RAMET_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(LevelFilter::INFO);
    // Libraries log whole messages and escape sequences, so only ramet's own crates are heard.
    let own_crates = Targets::new().with_target("ramet", level);
    tracing_subscriber::fmt().with_writer(Mutex::new(file)).with_max_level(level).finish().with(own_crates).init();
    // A panic's formatted message may quote terminal content too.
    panic::set_hook(Box::new(|panic| {
        let cause = panic.payload().downcast_ref::<&str>().unwrap_or(&"");
        tracing::error!(at = panic.location().map(ToString::to_string), "panic {cause}");
    }));
}
