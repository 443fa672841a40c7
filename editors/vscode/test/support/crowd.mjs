// Many worktrees and sessions, and a count of what the extension sends about them.
import { readFileSync } from "node:fs";
import { codeServer, sandbox } from "./harness.mjs";
import { RAMET } from "./sandbox.mjs";

/** Makes worktrees with idle agents. Each works and is done by turns, every `pause` seconds, while ~/churn exists. */
export function gather(repo, { worktrees, agentsEach, pause }) {
  const script = `
    report() { printf '\\033]7501;state=%s:app=fake\\033\\134' "$1"; read -r -t ${pause}; }
    report idle
    until [[ -e ~/churn ]]; do read -r -t 1; done
    while [[ -e ~/churn ]]; do report working; report done; done
    read -r`;
  for (let serial = 0; serial < worktrees; serial++) {
    const { path } = sandbox.ramet(repo, "new", `crowd${serial}`);
    for (let agent = 0; agent < agentsEach; agent++) {
      sandbox.ramet(path, "run", "--detach", "--agent", "fake", "--", "bash", "-c", script);
    }
  }
}

/** Returns a function that gives how often each method was sent since its last call. */
export function countMessages() {
  const script = `#!/bin/sh\n[ "$1" = serve ] || exec '${RAMET}' "$@"\ntee -a ~/sent | '${RAMET}' serve\n`;
  sandbox.write("counting-ramet", script, 0o755);
  sandbox.write("sent", "");
  codeServer.configure({}, sandbox.path("counting-ramet"));
  return () => {
    const counts = {};
    for (const [, method] of readFileSync(sandbox.path("sent"), "utf8").matchAll(/"method":"(.*?)"/g)) {
      counts[method] = (counts[method] ?? 0) + 1;
    }
    sandbox.write("sent", "");
    return counts;
  };
}
