//! For tests that mount something.

use std::{env, process::Command};

/// Mounting needs a namespace, so the test runs again inside one. False in the outer run.
pub fn may_mount() -> bool {
    if env::var_os("RAMET_TEST_MAY_MOUNT").is_some() {
        return true;
    }
    let mut unshare = Command::new("unshare");
    unshare.args(["--user", "--map-root-user", "--mount"]).env("RAMET_TEST_MAY_MOUNT", "1");
    unshare.arg(env::current_exe().unwrap()).args(["--ignored", "--exact", std::thread::current().name().unwrap()]);
    let inner = unshare.output().unwrap();
    let said = String::from_utf8_lossy(&[inner.stdout, inner.stderr].concat()).into_owned();
    assert!(inner.status.success() && said.contains("1 passed"), "{said}");
    false
}
