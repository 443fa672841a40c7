//! Lets tests make a request or a session panic.

use std::{env, sync::LazyLock};

/// In a debug build started with `RAMET_TEST_PANIC_AT=WORD`, panics if `subject` holds that word.
pub fn panic_point(subject: &[u8]) {
    static WORD: LazyLock<Option<String>> = LazyLock::new(|| env::var("RAMET_TEST_PANIC_AT").ok());
    if cfg!(debug_assertions) && WORD.as_ref().is_some_and(|it| memchr::memmem::find(subject, it.as_bytes()).is_some())
    {
        panic!("as a test asked");
    }
}
