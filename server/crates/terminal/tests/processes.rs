//! What is found out about other processes.

use std::fs::File;
use std::io::Read;
use std::process::{Command, Stdio};

#[test]
fn another_process_uses_its_folder_and_its_open_files() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().canonicalize().unwrap();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "exec 3>'its log'; echo; read line"]).current_dir(&folder);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
    let _own = File::create(folder.join("ours")).unwrap();
    let in_use = || {
        let mut paths = ramet_terminal::paths_in_use();
        paths.retain(|path| path.starts_with(&folder));
        paths.sort();
        paths
    };

    assert_eq!(in_use(), [folder.clone(), folder.join("its log")]);
    child.wait().unwrap();
    assert!(in_use().is_empty());
}
