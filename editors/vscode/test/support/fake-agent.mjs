// A stand-in for a coding agent, which reports its state with OSC 7501. A prompt is steps joined by "then":
//   write FILE TEXT   replaces a file
//   ask               waits for permission, which any line gives
//   await FILE        works until that file appears in HOME
import { existsSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";

const report = (fields) => process.stdout.write(`\x1b]7501;state=${fields}:app=fake\x1b\\`);
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();

/** The next line, or all the lines of a bracketed paste. */
async function read() {
  let text = "";
  do {
    const { value, done } = await lines.next();
    if (done) process.exit(0);
    text += `${value}\n`;
  } while (text.includes("\x1b[200~") && !text.includes("\x1b[201~"));
  return text.replace("\x1b[200~", "").replace("\x1b[201~", "").trim();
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
  async await(file) {
    while (!existsSync(join(homedir(), file))) await setTimeout(50);
  },
};

console.log("\x1b[?2004hfake agent ready");
report("idle");
for (;;) {
  const prompt = await read();
  report("working");
  for (const [step, ...words] of prompt.split(" then ").map((part) => part.split(" "))) await steps[step]?.(...words);
  console.log(`finished: ${prompt}`);
  report("done");
}
