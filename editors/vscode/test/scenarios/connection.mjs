import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { codeServer, sandbox, scenario } from "../support/harness.mjs";

scenario(
  "the welcome view explains a missing or mismatched program, until the right one is named",
  async ({ open }) => {
    codeServer.configure({}, sandbox.path("no-such-program"));
    const window = await open();
    await window.sideBar.getByText("The ramet program was not found").waitFor();

    const reply = JSON.stringify({
      jsonrpc: "2.0",
      id: 0,
      result: { capabilities: { experimental: { ramet: { protocol: 99 } } } },
    });
    const script = `#!/bin/sh\nread -r _\nprintf 'Content-Length: ${reply.length}\\r\\n\\r\\n${reply}'\ncat >/dev/null\n`;
    sandbox.write("no-such-program", script, 0o755);
    await window.sideBar.getByRole("button", { name: "Try Again" }).click();
    await window.sideBar.getByText("speak different protocols").waitFor();

    codeServer.configure();
    await window.sideBar.getByText("Each task gets a branch").waitFor();
  },
);

scenario("nothing starts until the workspace is trusted", async ({ open }) => {
  codeServer.configure({ "security.workspace.trust.enabled": true, "security.workspace.trust.startupPrompt": "never" });
  const window = await open();
  await window.sideBar.getByRole("button", { name: "Manage Workspace Trust" }).click();
  assert.ok(!existsSync(sandbox.path("ramet/runtime-state.json")));
  await window.page
    .locator(".workspace-trust-editor")
    .getByRole("button", { name: /^Trust\b/ })
    .first()
    .click();
  await window.isIn("main");
});

scenario(
  "it reconnects after the daemon is killed or restarted, and the session gets its terminal back",
  async ({ repo, open }) => {
    const window = await open();
    await window.startTask("write hello.txt hello", "greet");
    await window.terminal("finished").waitFor();
    process.kill(sandbox.ramet(repo, "status").pid, "SIGKILL");
    await window.pressOnRow(/fake.*interrupted/, "Resume");
    await window.terminal("fake agent ready").waitFor();
    await window.typeInTerminal("back again");
    await window.terminal("finished: back again").waitFor();

    sandbox.ramet(repo, "restart");
    await window.terminal("fake agent ready").filter({ hasNotText: "back again" }).waitFor();
  },
);
