import { setTimeout } from "node:timers/promises";

export const PATIENCE_MS = Number(process.env.RAMET_TEST_PATIENCE_MS ?? 120_000);

const GLANCE = { timeout: 5_000 };

/** Retries a check until it stops throwing. */
export async function eventually(check) {
  for (const deadline = Date.now() + PATIENCE_MS; ; await setTimeout(100)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** One window of the editor, driven as a user would. */
export class Workbench {
  constructor(page) {
    this.page = page;
    this.input = page.locator(".quick-input-widget");
    this.targetPicker = this.input.getByPlaceholder(/^(Worktree|Session) to /);
    this.statusBar = page.locator(".part.statusbar");
    this.badge = page.locator(".activitybar .action-item:has([aria-label^=ramet]) .badge-content");
    this.sideBar = page.locator(".part.sidebar");
    this.editor = page.locator(".part.editor");
  }

  async showPanel() {
    const tab = this.page.locator(".activitybar .action-item:has([aria-label^=ramet])");
    if ((await tab.getAttribute("aria-selected")) !== "true") await tab.click();
  }

  /** A window that is starting ignores F1, and lacks the commands of extensions. */
  async command(title) {
    await this.page.removeLocatorHandler(this.targetPicker);
    await eventually(async () => {
      await this.page.keyboard.press("F1");
      await this.input.locator("input[type=text]").fill(`>${title}`, GLANCE);
      try {
        await this.option(title).waitFor(GLANCE);
      } catch (error) {
        // An open palette keeps the list that it was opened with.
        await this.page.keyboard.press("Escape");
        throw error;
      }
    });
    await this.takeResult(title);
  }

  /** By one event: late results make the workbench redraw its list, which loses a click between down and up. */
  takeResult(text) {
    return this.option(text).locator("visible=true").dispatchEvent("click");
  }

  option(text) {
    return this.input.locator(".monaco-list-row", { hasText: text }).first();
  }

  /** Waits for the input with this title or placeholder, and returns its box. */
  async box(name) {
    const box = this.input.locator("input[type=text], input[type=password]");
    await box.and(this.page.getByPlaceholder(name).or(this.input.filter({ hasText: name }).locator("input"))).waitFor();
    return box;
  }

  async answer(name, text) {
    const box = await this.box(name);
    if (text !== undefined) await box.fill(text);
    await box.press("Enter");
  }

  async pick(name, text) {
    await this.box(name);
    await this.option(text).click();
  }

  async startTask(prompt, branch) {
    await this.command("ramet: New Task");
    await this.answer("New Task (1/3)", prompt);
    await this.answer("New Task (2/3)", branch);
    await this.answer("New Task (3/3)", "fake");
  }

  /** In the form of a merge or a publish. */
  async chooseOtherWay(label) {
    await this.input.getByRole("button", { name: "Other Ways" }).click();
    await this.input.getByPlaceholder(/^(Merge|Publish) /).waitFor();
    await this.option(label).click();
    await this.input.getByRole("button", { name: "Other Ways" }).waitFor();
  }

  row(text) {
    return this.sideBar.getByRole("treeitem").filter({ hasText: text }).first();
  }

  /** While VS Code redraws the row above, it runs a row's command without the row, and the command then asks which. */
  async pointAt(text) {
    const label = await this.row(text).locator(".label-name").innerText();
    await this.page.removeLocatorHandler(this.targetPicker);
    await this.page.addLocatorHandler(this.targetPicker, () => this.option(label).click(), {
      times: 1,
      noWaitAfter: true,
    });
    await this.row(text).hover();
  }

  async pressOnRow(text, action) {
    await this.pointAt(text);
    const button = this.row(text).getByRole("button", { name: action });
    // A row shows its buttons only under the pointer, and may have moved since.
    await eventually(async () => {
      await this.row(text).hover();
      await button.waitFor(GLANCE);
    });
    await button.click();
  }

  async chooseInMenu(text, entry) {
    await this.pointAt(text);
    await eventually(async () => {
      await this.row(text).click({ ...GLANCE, button: "right" });
      await this.page.getByRole("menuitem", { name: entry }).hover(GLANCE);
    });
    await this.page.keyboard.press("Enter");
  }

  notice(text) {
    return this.page.locator(".notification-list-item", { hasText: text }).first();
  }

  /** A toast goes after some seconds, which a loaded machine can outlast, so this looks in the notification centre. */
  async findNotice(text) {
    const centre = this.page.locator(".notifications-center");
    const notice = centre.locator(".notification-list-item", { hasText: text }).first();
    const bell = this.statusBar.locator("[id='status.notifications']");
    // The centre closes by itself whenever it is empty, as when a notification is replaced by its like. While open, it
    // follows the row in focus away from newer ones, and draws only the rows in view. So each look opens it afresh.
    await eventually(async () => {
      if (await centre.isVisible()) await bell.click();
      await bell.click();
      await notice.waitFor(GLANCE);
    });
    return notice;
  }

  async pressInNotice(text, name) {
    await (await this.findNotice(text)).getByRole("button", { name, exact: true }).click();
  }

  pressInDialog(text, name) {
    return this.page
      .locator(".monaco-dialog-box", { hasText: text })
      .getByRole("button", { name, exact: true })
      .click();
  }

  terminal(text) {
    return this.page.locator(".terminal-wrapper.active .xterm-rows", { hasText: text }).locator("visible=true").first();
  }

  async typeInTerminal(line) {
    await this.page
      .locator(".terminal-wrapper.active .xterm")
      .locator("visible=true")
      .first()
      .click({ position: { x: 40, y: 10 } });
    await this.page.keyboard.type(`${line}\n`);
  }

  terminalTabs() {
    return this.page.locator(".tabs-list .terminal-tabs-entry .label-name");
  }

  /** By events, since a list ignores the drop that the driver's mouse makes. */
  async drag(source, target) {
    const dataTransfer = await this.page.evaluateHandle("new DataTransfer()");
    await source.dispatchEvent("dragstart", { dataTransfer });
    for (const type of ["dragover", "drop"]) await target.dispatchEvent(type, { dataTransfer });
  }

  /** Adds text at the end of the draft that has this button, and accepts it. */
  async finishDraft(action, text) {
    await this.editor.getByText(action).waitFor();
    await this.page.keyboard.press("Control+End");
    await this.page.keyboard.insertText(text);
    // By its key, since an edit makes the workbench redraw the button, which loses a click.
    for (const key of ["Control+Alt+Semicolon", "Enter"]) await this.page.keyboard.press(key);
  }

  tab(text) {
    return this.editor.getByRole("tab").filter({ hasText: text }).first();
  }

  async openFile(name) {
    await this.command("Go to File...");
    await this.input.locator("input[type=text]").fill(name);
    await this.takeResult(name);
    await this.tab(name).waitFor();
  }

  line(text) {
    return this.editor.locator(".view-line", { hasText: text }).locator("visible=true").last();
  }

  /** Types at the end of the line that holds `text`. */
  async append(text, more) {
    await this.line(text).click({ position: { x: 5, y: 5 } });
    await this.page.keyboard.press("End");
    await this.page.keyboard.insertText(more);
    await this.line(text + more).waitFor();
  }

  unsavedTab(text) {
    return this.editor.locator(".tab.dirty", { hasText: text }).first();
  }

  /** Waits until the extension shows this worktree as the window's. */
  async isIn(branch) {
    await this.statusBar.locator("[id='ramet.ramet.worktree']", { hasText: branch }).waitFor();
  }

  /** Does something that makes the page load again, and waits for that. */
  async loading(act) {
    await Promise.all([this.page.waitForEvent("load"), act()]);
  }
}
