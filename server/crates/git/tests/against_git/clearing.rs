use ramet_git::{DiffOptions, SpareRequest};

use super::*;

#[test]
fn clearing_leaves_no_copy_of_a_file_and_every_monitor_goes_on() {
    let names: Vec<_> = (0..1500).map(|number| format!("many/{number}")).collect();
    let fixture = Fixture::new(&names.iter().map(|name| (name.as_str(), "text\n")).collect::<Vec<_>>());
    let tasks = ["one", "two"].map(|branch| fixture.create(branch));
    let request =
        SpareRequest { git_dir: fixture.main().git_dir, base_dir: fixture.dir.path().into(), from_upstream: false };
    fixture.monitor.spare().prepare(&CX, &request, &|| {}).unwrap();
    let spare = fixture.monitor.spare().folder().unwrap();
    write(&fixture.root, "token", "secret\n");
    let secret = git(&fixture.root, &["hash-object", "token"]);
    fixture.monitor.snapshot(&CX, &fixture.main()).unwrap();
    std::fs::remove_file(fixture.root.join("token")).unwrap();
    let has_secret = || {
        fixture.repo.git_with_snapshots(&CX, &fixture.root).unwrap().args(["cat-file", "-e", &secret]).test().unwrap()
    };

    tasks.iter().for_each(|task| write(&task.path, "many/0", &task.label()));
    let of_another_daemon = Monitor::start(fixture.repo.clone(), Arc::new(Nobody));
    let answers = || {
        [&fixture.monitor, &of_another_daemon].map(|monitor| {
            let options = DiffOptions { new_contents: true, ..DiffOptions::default() };
            (monitor.diff(&CX, &tasks[0], &options).unwrap().files, monitor.conflicts(&CX).unwrap().found)
        })
    };
    let before = answers();
    assert_eq!((has_secret(), before[0].0.len(), before[0].1.len()), (true, 1, 1));
    fixture.monitor.clear_snapshots().unwrap();
    assert_eq!((has_secret(), spare.exists()), (false, false));
    assert_eq!(answers(), before);
}
