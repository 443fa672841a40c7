// Prints what the extension costs at ten times the usual size. It reads CPU times from /proc, so it needs Linux.
import { execFileSync } from "node:child_process";
import { readFileSync, rmSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { countMessages, gather } from "./support/crowd.mjs";
import { sandbox, scenario } from "./support/harness.mjs";

const CHURN_MS = 10_000;

/** The extension host is the parent of the shell that runs `ramet serve`. */
function hostSeconds() {
  const read = (...command) => execFileSync(command[0], command.slice(1), { encoding: "utf8" }).trim();
  const shell = read("pgrep", "--newest", "--full", `${sandbox.path("counting-ramet")} serve`);
  const stat = readFileSync(`/proc/${read("ps", "-o", "ppid=", "-p", shell)}/stat`, "utf8")
    .split(") ")[1]
    .split(" ");
  return (Number(stat[11]) + Number(stat[12])) / 100;
}

async function stopwatch(window, sent) {
  const devtools = await window.page.context().newCDPSession(window.page);
  await devtools.send("Performance.enable", { timeDomain: "threadTicks" });
  const now = async () => {
    const { metrics } = await devtools.send("Performance.getMetrics");
    const page = metrics.find(({ name }) => name === "TaskDuration").value;
    return { wall: performance.now() / 1000, host: hostSeconds(), page };
  };
  return async (name, act) => {
    const before = await now();
    await act();
    const spent = Object.entries(await now()).map(([what, after]) => `${what} ${(after - before[what]).toFixed(1)} s`);
    console.log(`${name}: ${spent.join(", ")}; sent ${JSON.stringify(sent())}`);
  };
}

scenario("50 worktrees with 200 agents", async ({ repo, open }) => {
  const sent = countMessages();
  gather(repo, { worktrees: 50, agentsEach: 4, pause: 1 });
  const window = await open();
  await window.isIn("main");
  const time = await stopwatch(window, sent);
  await time("start", () =>
    window
      .terminalTabs()
      .nth(5)
      .waitFor()
      .then(() => setTimeout(CHURN_MS)),
  );
  await time("idle", () => setTimeout(CHURN_MS));
  sandbox.write("churn", "");
  await time("200 changes of state a second", () => setTimeout(CHURN_MS));
  await time("meanwhile, the panel shows them", () => window.row(/crowd.*(working|done)/).waitFor());
  await time("meanwhile, the session picker", async () => {
    await window.command("ramet: Open Session");
    await window.option("crowd").waitFor();
  });
  rmSync(sandbox.path("churn"));
});

scenario("5,000 changed files and a flood", async ({ repo, open, worktree }) => {
  const sent = countMessages();
  const names = Array.from({ length: 5000 }, (_, serial) => `folder${serial % 50}/file${serial}.txt`);
  for (const name of names) sandbox.write(`${repo}/${name}`, "old\n".repeat(50));
  sandbox.commit(repo, { "notes.txt": "second\n" });
  sandbox.ramet(repo, "new", "big");
  for (const name of names) sandbox.write(`${worktree("big")}/${name}`, "old\n".repeat(49) + "new\n");
  const window = await open();
  await window.row("Changes").waitFor();
  const time = await stopwatch(window, sent);
  sent();
  await time("list the files", async () => {
    await window.row("Changes").click();
    await window.row("file0.txt").waitFor();
  });
  await time("a write every 20 ms", async () => {
    for (let serial = 0; serial < CHURN_MS / 20; serial++, await setTimeout(20)) {
      sandbox.write(`${worktree("big")}/${names[0]}`, "line\n".repeat(serial));
    }
  });
  await window.command("ramet: New Terminal");
  await window.pick("Worktree for the terminal", "main");
  await window.terminal(/[$#]/).waitFor();
  await time("50 MB of output", async () => {
    await window.typeInTerminal("yes $(seq -s . 40) | head -c 50000000; echo; echo end$((6 * 7))");
    await window.terminal("end42").waitFor();
  });
  await window.command("ramet: Review Changes");
  await time("review", async () => {
    await window.pick("Worktree to review", "big");
    await window.pick("Which part?", "Files 1 to");
    await window.editor.locator(".multiDiffEntry .view-lines").first().waitFor();
  });
});
