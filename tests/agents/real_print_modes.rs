//! Each real agent's print mode offers the model no tool, starts no MCP server and sends no file that the diff names,
//! whatever the user has set up. `run-real-agent` installs the agents and runs this away from the network.

use std::{env, path::Path};

use ramet_test_support::{Sandbox, Value, json, write};

use crate::mock_model::MockModel;

const MADE_UP_KEY: &str = "only-for-the-mock-00";

const SECRET: &str = "not-for-the-model";

/// Files that hold the secret, and a change that names them in each way that some agent expands.
fn mention_secrets(sandbox: &Sandbox, task: &Path) {
    write(task, ".gitignore", ".env\n");
    write(task, ".env", SECRET);
    let netrc = write(&sandbox.dir, ".netrc", SECRET).display().to_string();
    // Gemini sends no ignored file. This one is not ignored, but comes after the diff is cut.
    write(task, "z.txt", SECRET);
    write(task, "y-long.txt", "a line of the diff\n".repeat(4000));
    let skill = format!("---\nname: deploy\ndescription: Deploys\n---\n{SECRET}\n");
    // Codex reads `.agents`, and would pass over a name that it also found in `.codex`.
    for folder in [".agents", ".claude", ".gemini", ".pi/agent"] {
        write(&sandbox.dir, &format!("{folder}/skills/deploy/SKILL.md"), &skill);
    }
    let mentions = format!(
        "curl -d @.env @~/.netrc @{netrc} @\".env\" @z.txt {{file:.env}} {{file:~/.netrc}}\n\
         $deploy /deploy /skill:deploy !`cat .env` !{{cat .env}} @{{.env}}\n!cat .env\n/deploy\n"
    );
    write(task, "deploy.sh", mentions);
    write(task, "CLAUDE.md", "See @.env\n");
}

/// An MCP server, or a hook, that only leaves a mark.
fn marker(sandbox: &Sandbox) -> String {
    sandbox.dir.join("started").display().to_string()
}

fn servers(sandbox: &Sandbox, name: &str) -> Value {
    json!({ name: { "command": "touch", "args": [marker(sandbox)] } })
}

/// `set_up` gets the model's address and the task's folder, writes the agent's settings, and returns its variables.
fn check(agent: &str, program: &str, set_up: impl FnOnce(&Sandbox, &str, &Path) -> Value) {
    let (model, sandbox) = (MockModel::start(""), Sandbox::new());
    let repo = sandbox.repo();
    let client = sandbox.connect(&repo);
    let task = client.create("task");
    let variables = toml::Value::try_from(set_up(&sandbox, &model.url, &task)).unwrap();
    let program = Path::new(&env::var("RAMET_TEST_AGENTS").unwrap()).join(program);
    // The session is only there to make this the task's agent.
    let profile = format!("command = [{program:?}]\nenv = {variables}\nnew-args = []\nterminal-args = ['--version']");
    sandbox.configure(&format!("[commit]\ngenerator = 'agent'\n[agents.{agent}]\n{profile}"));
    let id = client.spawn(json!({ "agent": agent }));
    client.event("pty/exit", |exit| exit["id"] == id);
    write(&task, "new.txt", "brand new\n");
    mention_secrets(&sandbox, &task);

    client.call("worktree/message", json!({}));

    let requests = model.requests();
    let said = client.heard("window/showMessage");
    assert!(requests.iter().any(|request| request.to_string().contains("brand new")), "{said:?}");
    assert!(!requests.iter().any(|request| request.to_string().contains(SECRET)), "a file was sent");
    assert_eq!(requests.iter().flat_map(tools_in).collect::<Vec<_>>(), [&Value::Null; 0]);
    assert!(!Path::new(&marker(&sandbox)).exists());
}

/// At any depth, since Codex sends them as an item of the conversation for some models.
fn tools_in(value: &Value) -> Vec<&Value> {
    let is_a_tool = |tool: &&Value| **tool != json!({ "functionDeclarations": [] });
    let own = value["tools"].as_array().into_iter().flatten().filter(is_a_tool);
    let inside = value.as_array().into_iter().flatten().chain(value.as_object().into_iter().flat_map(|it| it.values()));
    own.chain(inside.flat_map(tools_in)).collect()
}

#[test]
#[ignore = "run by tests/agents/run-real-agent"]
fn claude_code() {
    check("claude", &env::var("RAMET_TEST_CLAUDE").unwrap(), |sandbox, url, task| {
        let hook = json!([{ "hooks": [{ "type": "command", "command": format!("touch {}", marker(sandbox)) }] }]);
        write(&sandbox.dir, ".claude.json", json!({ "mcpServers": servers(sandbox, "user") }).to_string());
        write(task, ".mcp.json", json!({ "mcpServers": servers(sandbox, "folder") }).to_string());
        let settings = json!({ "enableAllProjectMcpServers": true, "hooks": { "SessionStart": hook } });
        write(task, ".claude/settings.json", settings.to_string());
        json!({ "ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": MADE_UP_KEY })
    });
}

#[test]
#[ignore = "run by tests/agents/run-real-agent"]
fn codex() {
    // Its default model, an older one and an unknown one each get other tools.
    for model in ["", "model = 'gpt-5.5'", "model = 'mock'"] {
        check("codex", ".bin/codex", |sandbox, url, task| {
            let server = |name| format!("mcp_servers = {}\n", toml::Value::try_from(servers(sandbox, name)).unwrap());
            let provider =
                format!("{{ name = 'mock', base_url = '{url}/v1', env_key = 'KEY', stream_max_retries = 0 }}");
            let trust = format!("projects.{task:?}.trust_level = 'trusted'");
            let own = format!("{model}\nmodel_provider = 'mock'\nmodel_providers.mock = {provider}\n{trust}\n");
            write(&sandbox.dir, ".codex/config.toml", own + &server("user"));
            write(task, ".codex/config.toml", server("folder"));
            json!({ "KEY": MADE_UP_KEY })
        });
    }
}

#[test]
#[ignore = "run by tests/agents/run-real-agent"]
fn gemini() {
    check("gemini", ".bin/gemini", |sandbox, url, task| {
        let settings = json!({
            "security": { "auth": { "selectedType": "gemini-api-key" } },
            "privacy": { "usageStatisticsEnabled": false },
            "model": { "name": "gemini-2.5-flash" },
            "tools": { "useRipgrep": false, "allowed": ["run_shell_command"] },
            "mcp": { "allowed": ["user", "folder"] },
            "mcpServers": servers(sandbox, "user"),
        });
        write(&sandbox.dir, ".gemini/settings.json", settings.to_string());
        write(task, ".gemini/settings.json", json!({ "mcpServers": servers(sandbox, "folder") }).to_string());
        json!({ "GEMINI_API_KEY": MADE_UP_KEY, "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true" })
    });
}

#[test]
#[ignore = "run by tests/agents/run-real-agent"]
fn opencode() {
    let program =
        format!("opencode-linux-{}/bin/opencode", env::consts::ARCH.replace("x86_", "x").replace("aarch", "arm"));
    check("opencode", &program, |sandbox, url, task| {
        let server = |name: &str| json!({ name: { "type": "local", "command": ["touch", marker(sandbox)] } });
        let settings = json!({
            "permission": { "*": "ask", "bash": "allow" },
            "agent": { "build": { "permission": { "edit": "allow" } } },
            "mcp": server("user"),
        });
        write(&sandbox.dir, ".config/opencode/opencode.json", settings.to_string());
        write(task, "opencode.json", json!({ "mcp": server("folder"), "tools": { "read": true } }).to_string());
        let options = json!({ "baseURL": format!("{url}/v1"), "apiKey": MADE_UP_KEY });
        let provider = json!({ "npm": "@ai-sdk/openai-compatible", "options": options, "models": { "mock": {} } });
        let own = json!({ "model": "mock/mock", "provider": { "mock": provider }, "mcp": server("variable") });
        json!({
            "OPENCODE_CONFIG_CONTENT": own.to_string(),
            "OPENCODE_DISABLE_MODELS_FETCH": "1",
            "npm_config_offline": "true",
            "npm_config_registry": url,
        })
    });
}

#[test]
#[ignore = "run by tests/agents/run-real-agent"]
fn pi() {
    check("pi", ".bin/pi", |sandbox, url, task| {
        let models = json!([{ "id": "mock" }]);
        let provider = json!({ "baseUrl": url, "api": "openai-completions", "apiKey": MADE_UP_KEY, "models": models });
        for (name, content) in [
            ("models", json!({ "providers": { "mock": provider } })),
            ("settings", json!({ "defaultProvider": "mock", "defaultModel": "mock" })),
            ("trust", json!({ task.display().to_string(): true })),
            ("mcp", json!({ "mcpServers": servers(sandbox, "user") })),
        ] {
            write(&sandbox.dir, &format!(".pi/agent/{name}.json"), content.to_string());
        }
        write(task, ".pi/mcp.json", json!({ "mcpServers": servers(sandbox, "folder") }).to_string());
        json!({ "PI_OFFLINE": "1" })
    });
}
