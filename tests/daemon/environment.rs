use ramet_test_support::{Client, Sandbox, binary, json, write};

fn expand(client: &Client, words: &str) -> String {
    let session = client.spawn(json!({ "command": ["/bin/sh", "-c", format!("echo \"{words}\"")] }));
    client.event("pty/exit", |exit| exit["id"] == session);
    String::from_utf8(client.printed(&session)).unwrap().trim().to_owned()
}

#[test]
fn each_connection_brings_its_own_environment() {
    let mut sandbox = Sandbox::new();
    sandbox.env.insert("ONLY_FIRST".into(), "one".into());
    let first = sandbox.connect(&sandbox.dir);
    sandbox.env.remove("ONLY_FIRST");
    sandbox.env.insert("GIT_DIR".into(), "/elsewhere".into());
    let second = sandbox.connect(&sandbox.dir);
    assert_eq!(expand(&first, "[$ONLY_FIRST]"), "[one]");
    assert_eq!(expand(&second, "[$ONLY_FIRST$GIT_DIR]"), "[]");
}

#[test]
fn an_editor_from_a_dock_gets_the_login_shells_path_before_the_systems() {
    let mut sandbox = Sandbox::new();
    let profile =
        "echo Welcome\nexport PATH=/from/login:/usr/bin:/bin SHARED=login EXTRA='two\nlines'\ncat /dev/tty &\n";
    write(&sandbox.dir, ".bash_profile", profile);
    sandbox.env.extend([("PATH", "/own:/usr/bin"), ("SHARED", "own")].map(|(name, value)| (name.into(), value.into())));
    assert_eq!(expand(&sandbox.connect(&sandbox.dir), "$PATH [$EXTRA]"), "/own:/usr/bin []");
    sandbox.env.remove("TERM");
    let expanded = expand(&sandbox.connect(&sandbox.dir), "$PATH $SHARED $EXTRA");
    assert_eq!(expanded, "/from/login:/own:/usr/bin:/bin own two\r\nlines");
    sandbox.env.insert("VIRTUAL_ENV".into(), "/own".into());
    assert_eq!(expand(&sandbox.connect(&sandbox.dir), "$PATH"), "/own:/from/login:/usr/bin:/bin");
}

#[test]
fn a_login_shell_that_fails_costs_nothing() {
    let mut sandbox = Sandbox::new();
    write(&sandbox.dir, ".bash_profile", "exit 1\n");
    sandbox.env.remove("TERM");
    assert_eq!(expand(&sandbox.connect(&sandbox.dir), "$LANG"), "C.UTF-8");
}

#[test]
fn a_relative_home_reaches_sessions_as_an_absolute_one() {
    let sandbox = Sandbox::new();
    let home = sandbox.ramet_home();
    let mut serve = sandbox.command(home.parent().unwrap(), binary());
    let client = Client::start(serve.arg("serve").env("RAMET_HOME", home.file_name().unwrap()));
    client.initialize(None, json!({ "experimental": { "ramet": true } }));
    assert_eq!(expand(&client, "$RAMET_HOME"), home.to_str().unwrap());
}
