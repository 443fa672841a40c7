// A terminal host like VS Code's: node-pty feeds a headless xterm.js, and every byte goes on to the client.
// Requests are JSON lines. Output frames are a session number and a length (32 bits each, little-endian), then bytes.
import { createInterface } from "node:readline";
import xterm from "@xterm/headless";
import pty from "node-pty";

const PAUSE_ABOVE = 1 << 20;
const RESUME_BELOW = 1 << 16;

/** @type {pty.IPty[]} */
const sessions = [];

/** @param {string} script */
function spawn(script) {
  const size = { cols: 120, rows: 40 };
  const screen = new xterm.Terminal({ ...size, scrollback: 10000 });
  const session = pty.spawn("sh", ["-c", script], { ...size, encoding: null });
  const number = sessions.push(session) - 1;
  let unparsed = 0;
  session.onData((data) => {
    const header = Buffer.allocUnsafe(8);
    header.writeUInt32LE(number, 0);
    header.writeUInt32LE(data.length, 4);
    process.stdout.write(Buffer.concat([header, /** @type {Buffer} */ (/** @type {unknown} */ (data))]));
    unparsed += data.length;
    if (unparsed > PAUSE_ABOVE) session.pause();
    screen.write(data, () => {
      unparsed -= data.length;
      if (unparsed < RESUME_BELOW) session.resume();
    });
  });
}

for await (const line of createInterface({ input: process.stdin })) {
  /** @type {{ script: string } | { session: number, key: string }} */
  const request = JSON.parse(line);
  if ("script" in request) spawn(request.script);
  else sessions[request.session].write(request.key);
}
