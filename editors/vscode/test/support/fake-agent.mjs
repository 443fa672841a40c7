// A stand-in for a coding agent, which reports its state with OSC 7501. A prompt is steps joined by "then":
//   write FILE TEXT   replaces a file
//   ask               waits for permission, which any line gives
//   await FILE        works until that file appears in HOME
//   away              works until its terminal loses the focus
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { emitKeypressEvents } from "node:readline";
import { setTimeout } from "node:timers/promises";

if (process.argv.includes("--print")) {
  console.log("Greet the user\n\nIt is polite.");
  process.exit();
}

const report = (fields) => process.stdout.write(`\x1b]7501;state=${fields}:app=fake\x1b\\`);
const entered = [];
let [typed, isPasting, hasFocus] = ["", false, false];

emitKeypressEvents(process.stdin.setRawMode(true));
process.stdin.on("keypress", (character = "", { name, sequence }) => {
  if (name === "paste-start" || name === "paste-end") isPasting = name === "paste-start";
  else if (sequence === "\x1b[I" || sequence === "\x1b[O") hasFocus = sequence === "\x1b[I";
  else {
    const text = character.replace("\r", "\n");
    process.stdout.write(text);
    typed += text;
    if (text !== "\n" || isPasting) return;
    entered.push(typed.trim());
    typed = "";
  }
});

async function until(condition) {
  while (!condition()) await setTimeout(20);
}

async function read() {
  await until(() => entered.length > 0);
  return entered.shift();
}

const steps = {
  write: (file, ...words) => writeFileSync(file, `${words.join(" ")}\n`),
  async ask(...words) {
    const question = words.join(" ") || "May I go on?";
    console.log(question);
    report(`blocked:kind=permission:msg=${Buffer.from(question).toString("base64")}`);
    await read();
    report("working");
  },
  await: (file) => until(() => existsSync(join(homedir(), file))),
  away: () => until(() => !hasFocus),
};

console.log("\x1b[?2004h\x1b[?1004hfake agent ready");
report("idle");
for (;;) {
  const prompt = await read();
  report("working");
  for (const [step, ...words] of prompt.split(" then ").map((part) => part.split(" "))) await steps[step]?.(...words);
  console.log(`finished: ${prompt}`);
  report("done");
}
