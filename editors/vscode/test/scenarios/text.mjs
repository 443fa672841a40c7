import assert from "node:assert/strict";
import { sandbox, scenario } from "../support/harness.mjs";

scenario("names and questions stay text in tabs, pickers and their hovers", async ({ open }) => {
  const [branch, markdown] = ["${userHome}$(bug)", "![x](http://127.0.0.1:1/x.png) [y](command:ramet.undo)"];
  const window = await open();
  const hoverIsText = async (subject) => {
    const hover = window.page.locator(".monaco-hover:visible", { hasText: "command:ramet.undo" });
    await window.statusBar.hover();
    await hover.waitFor({ state: "hidden" });
    await subject.hover();
    await hover.waitFor();
    assert.equal(await hover.locator("img, [data-href^='command:'], .codicon-bug").count(), 0);
  };
  await window.startTask("", "other");
  await window.terminal("fake agent ready").waitFor();
  await window.startTask(`ask ${markdown}`, branch);
  await window.terminal("x.png").waitFor();
  await window.terminalTabs().filter({ hasText: "(bug)" }).waitFor();
  await hoverIsText(window.row(/fake.*waiting/).locator(".label-name"));

  const { id } = sandbox.ramet(sandbox.home, "sessions").sessions.at(-1);
  sandbox.ramet(sandbox.home, "rename", id, markdown);
  await hoverIsText(window.terminalTabs().filter({ hasText: "x.png" }));
  await window.command("ramet: Open Session");
  await window.box("Session to open");
  await hoverIsText(window.option("waiting").locator(".label-description"));
  assert.equal(await window.page.locator(".codicon-bug").count(), 0);
});
