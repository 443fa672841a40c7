import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import which from "which";
import { RAMET } from "./sandbox.mjs";

const SETTINGS = {
  // Terminal text is in the page only without the GPU renderer.
  "terminal.integrated.gpuAcceleration": "off",
  "workbench.startupEditor": "none",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.reduceMotion": "on",
  // A terminal that ends moves the focus, which would close the palette under the driver's hand.
  "workbench.quickOpen.closeOnFocusLost": false,
  "chat.disableAIFeatures": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.enabled": false,
};

/** A code-server with the packaged extension installed, on a free port of the loopback. */
export class CodeServer {
  constructor(sandbox) {
    this.sandbox = sandbox;
  }

  configure(settings = {}, path = RAMET) {
    this.sandbox.write("editor/User/settings.json", JSON.stringify({ ...SETTINGS, ...settings }));
    this.sandbox.write("editor/Machine/settings.json", JSON.stringify({ "ramet.path": path }));
  }

  async start() {
    const { sandbox } = this;
    const program = which.sync("code-server");
    const folders = ["--user-data-dir", sandbox.path("editor"), "--extensions-dir", sandbox.path("extensions")];
    const options = { cwd: sandbox.home, env: { ...sandbox.env, EXTENSIONS_GALLERY: "{}" } };
    execFileSync(program, [...folders, "--install-extension", join(import.meta.dirname, "../../ramet.vsix")], options);

    const flags = ["--bind-addr", "127.0.0.1:0", "--auth", "none", "--disable-telemetry", "--disable-update-check"];
    this.process = spawn(program, [...folders, ...flags], {
      ...options,
      detached: true,
      stdio: ["ignore", "pipe", "ignore"],
    });
    for await (const line of createInterface({ input: this.process.stdout })) {
      this.url = line.match(/listening on (http:\S+)/)?.[1];
      if (this.url) break;
    }
    if (!this.url) throw new Error("code-server ended before it listened");
    this.process.stdout.resume();
  }

  async stop() {
    if (this.process?.exitCode !== null) return;
    process.kill(-this.process.pid, "SIGKILL");
    await once(this.process, "exit");
  }
}
