import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { sandbox, scenario } from "../support/harness.mjs";
import { eventually } from "../support/workbench.mjs";

scenario(
  "changed files are listed as they are written, and a worktree's tabs come back in another workspace",
  async ({ repo, open, worktree }) => {
    sandbox.ramet(repo, "new", "edit");
    sandbox.write(`${worktree("edit")}/notes.txt`, "second\n");
    let window = await open(worktree("edit"));
    await window.row("Changes").click();
    await window.row(/notes\.txt.*\+1 −1/).dblclick();
    await window.editor.locator(".original .view-lines", { hasText: "first" }).waitFor({ state: "attached" });
    sandbox.write(`${worktree("edit")}/more.txt`, "more\n");
    await window.pressOnRow("more.txt", "Open File");
    await eventually(() => assert.match(readFileSync(sandbox.path("ramet/runtime-state.json"), "utf8"), /more\.txt/));

    const other = sandbox.repository("other");
    sandbox.write("both.code-workspace", JSON.stringify({ folders: [{ path: worktree("edit") }, { path: other }] }));
    window = await open(sandbox.path("both.code-workspace"));
    await window.tab("notes.txt (edit)").waitFor();
    await window.tab("more.txt").waitFor();
    await window.row("other").waitFor();

    await window.command("ramet: Switch to Worktree");
    await window.pick("Worktree to switch to", "main");
    await window.pick("Open main in", "This Window");
    await eventually(() => {
      const { folders } = JSON.parse(readFileSync(sandbox.path("both.code-workspace"), "utf8"));
      assert.deepEqual(
        folders.map(({ path }) => sandbox.path(path)),
        [repo, other],
      );
    });
  },
);

scenario("indexing is offered, and runs on yes", async ({ repo, open }) => {
  sandbox.configure('[index]\ncommand = ["touch", "indexed"]');
  const window = await open();
  await window.pressInNotice("Index project", "Yes");
  await eventually(() => assert.ok(existsSync(`${repo}/indexed`)));
});

scenario("no default key clashes with one of VS Code's", async ({ open }) => {
  const { keybindings } = JSON.parse(readFileSync(new URL("../../package.json", import.meta.url), "utf8")).contributes;
  const [leader, ...others] = new Set(keybindings.map(({ key }) => key.split(" ")[0]));
  assert.deepEqual(others, []);
  const window = await open();
  await window.command("Preferences: Open Keyboard Shortcuts");
  await window.page.getByPlaceholder("Type to search in keybindings").fill(`"${leader}"`);
  await window.editor
    .locator(
      `.keybindings-editor .monaco-list-row[aria-setsize="${keybindings.length}"], .keybindings-editor [aria-rowcount="${keybindings.length}"]`,
    )
    .first()
    .waitFor({ state: "attached" });
});
