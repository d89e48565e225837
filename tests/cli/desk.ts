import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { joinPhone } from "../support/phone.ts";
import { cli, freePort } from "../support/sandbox.ts";
import { startTerminal } from "../support/terminal.ts";

export const pairingLink = /https?:\/\/\S+#pair=\S+/;

export function saysoOnTerminal(sandbox, words, options) {
  return startTerminal(sandbox, process.execPath, [cli, ...words], options);
}

/** Runs `sayso start` on a free port, off a terminal, as a person's script would. */
export async function startPlainly(sandbox, words = [], options = {}) {
  const running = sandbox.start(["start", "--port", `${await freePort()}`, ...words], options);
  await running.prints(/Sayso is running/);
  return running;
}

/** Runs `sayso doctor` with only the stand-ins on the PATH, since asking each real agent for its version is slow. */
export const doctor = (sandbox, ...words) => sandbox.sayso(["doctor", ...words], { env: { PATH: sandbox.bin } });

export function writeConfig(sandbox, text) {
  mkdirSync(sandbox.env.SAYSO_HOME, { recursive: true });
  writeFileSync(join(sandbox.env.SAYSO_HOME, "config.json"), text);
}

/** Moves a prompt's cursor to the option that begins so. */
export async function pointAt(terminal, label) {
  const cursor = (screen) => [...screen.matchAll(/● (.*)/g)].at(-1)?.[1];
  let screen = await terminal.shows({ test: (screen) => /◆[^◇]*$/.exec(screen)?.[0].includes(` ${label}`) });
  while (!cursor(screen).startsWith(label)) {
    const before = cursor(screen);
    await terminal.press("Down");
    screen = await terminal.shows({ test: (screen) => cursor(screen) && cursor(screen) !== before });
  }
}

export async function choose(terminal, label) {
  await pointAt(terminal, label);
  await terminal.press("Enter");
}

/** Waits until the open prompt has this text. */
export function asks(terminal, text) {
  return terminal.shows({ test: (screen) => /[◆▲][^◇]*$/.exec(screen)?.[0].includes(text), toString: () => text });
}

/** Types a line at the prompt that has this text. */
export async function reply(terminal, question, text) {
  await asks(terminal, question);
  if (text) await terminal.type(text);
  await terminal.press("Enter");
}

export async function agree(terminal, question, yes = true) {
  await asks(terminal, question);
  await terminal.type(yes ? "y" : "n");
}

/** Pairs a phone by the link on the screen, typing its digits there in two groups. */
export async function pairOnTerminal(sandbox, terminal, options) {
  const [link] = pairingLink.exec(await terminal.shows(pairingLink));
  const typeDigits = (digits) => void reply(terminal, "six digits", `${digits.slice(0, 3)} ${digits.slice(3)}`);
  return joinPhone(sandbox, link, typeDigits, options);
}
