// One code-server and one browser serve every test. Each test has a window, a repository and a daemon of its own.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";
import which from "which";
import { CodeServer } from "./code-server.mjs";
import { Sandbox } from "./sandbox.mjs";
import { eventually, PATIENCE_MS, Workbench } from "./workbench.mjs";

export const sandbox = new Sandbox();
export const codeServer = new CodeServer(sandbox);
let browser;
let serial = 0;

before(async () => {
  await codeServer.start();
  browser = await chromium.launch({
    executablePath: which.sync("chromium"),
    env: sandbox.env,
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
});

after(async () => {
  await browser?.close();
  await codeServer.stop();
  sandbox.remove();
});

/**
 * `body` gets a fresh repository, and `open`, which shows a folder or workspace file in a window.
 * The workbench takes the focus and opens things at moments that a driver cannot foresee, so a scenario that fails
 * is reported and started afresh, once.
 */
export function scenario(name, body) {
  test(name, async (context) => {
    const known = readdirSync(sandbox.home);
    try {
      await play(name, body);
    } catch (error) {
      context.diagnostic(`the first try failed: ${error.stack}`);
      sandbox.reset();
      const left = readdirSync(sandbox.home).filter((entry) => !known.includes(entry) && !entry.startsWith("."));
      for (const entry of left) rmSync(sandbox.path(entry), { recursive: true, force: true, maxRetries: 5 });
      await play(name, body);
    }
  });
}

/** The same with no second try, for what guards the user's work: a loss that comes only sometimes must fail. */
export function strictScenario(name, body) {
  test(name, () => play(name, body));
}

/**
 * In a browser the workbench can miss the folders of a workspace file that it has not
 * cached yet: its own Explorer then says "No Folder Opened", and extensions are given none.
 */
function openWorkspace(page, path) {
  return eventually(async () => {
    await page.goto(`${codeServer.url}?workspace=${path}`);
    await page.locator(".explorer-folders-view").waitFor({ timeout: PATIENCE_MS / 4 });
  });
}

async function play(name, body) {
  sandbox.reset();
  sandbox.configure();
  codeServer.configure();
  const repo = sandbox.repository(`project${++serial}`);
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  context.setDefaultTimeout(PATIENCE_MS);
  const page = await context.newPage();
  const open = async (path = repo) => {
    if (path.endsWith(".code-workspace")) await openWorkspace(page, path);
    else await page.goto(`${codeServer.url}?folder=${path}`);
    const window = new Workbench(page);
    await window.showPanel();
    return window;
  };
  try {
    await body({ repo, open, worktree: (branch) => `${repo}.worktrees/${branch}` });
  } catch (error) {
    await page.screenshot({ path: join(import.meta.dirname, "../../test-results", `${name}.png`) });
    throw error;
  } finally {
    // Leaving the page ends its extension host. Only closing it would leave that waiting for a reconnection.
    for (const each of context.pages()) await each.goto("about:blank");
    await context.close();
  }
}
