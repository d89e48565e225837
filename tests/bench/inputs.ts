import { writeFileSync } from "node:fs";
import { join } from "node:path";
import sharp from "sharp";
import { limits } from "../../shared/limits.ts";
import { git, writeFiles } from "../gate/project.ts";
import { diceFor } from "../link/simulation/dice.ts";

const NOISE_BYTES_A_PIXEL = 0.45;
const WORDS =
  `account basket cache checkout config cursor customer export handler import invoice ledger migration order parser
  payment queue refund report retry router schema session stock the a of to in and fails returns needs now before after`.split(
    /\s+/,
  );

/** Made-up work from a seed: prose, source, commands and their output, none of it repeating. */
export function inputsFor(seed) {
  const dice = diceFor(seed);
  const word = () => dice.pick(WORDS);
  const many = (count, make, between) => Array.from({ length: count }, make).join(between);
  const between = (least, most) => least + dice.below(most - least + 1);
  /** Most are short and a few long: each doubling of size is as likely as the last. */
  const skewed = (least, most) => Math.round(least * (most / least) ** (dice.below(1000) / 1000));
  const path = () => `src/${word()}/${word()}-${dice.below(100)}.ts`;
  const sentence = () => `The ${many(between(4, 16), word, " ")} \`${path()}\`.`;
  const prose = (bytes = skewed(60, 2000)) => many(Math.ceil(bytes / 80), sentence, " ").slice(0, bytes);
  const source = (lines) =>
    many(lines, () => `const ${word()}${dice.below(1e4)} = ${word()}(${dice.below(99)});\n`, "");
  const outputLine = () => `${path()}:${dice.below(900)} ${word()} ${word()} ${dice.below(2 ** 30).toString(16)}\n`;
  const commands = [
    () => `npm test -- ${path()}`,
    () => `npx tsc --noEmit 2>&1 | tail -${between(5, 50)}`,
    () => `grep -rn ${word()} src | head -20`,
    () => `git diff --stat && git log --oneline -${between(1, 9)}`,
    () => `cd src && make ${word()}-${dice.below(1000)}`,
  ];
  const call = (summary, more) => ({ kind: "call", call: summary, state: "succeeded", ...more });
  const steps = {
    words: () => ({ kind: "words", text: prose() }),
    read: () => call({ type: "read", paths: [path()] }),
    edit: () => call({ type: "edit", paths: [path()], added: skewed(1, 80), removed: skewed(1, 20) }),
    command() {
      const ending = dice.below(8) === 0 ? { state: "failed", exit: 1 } : { exit: 0 };
      const output = many(skewed(1, 300), outputLine, "");
      return call({ type: "command", command: dice.pick(commands)() }, { ...ending, output, ms: skewed(50, 30_000) });
    },
  };
  /** In an hour of one run. Commands and edits are as frequent as in the recorded sessions, which leave out the rest. */
  const step = () => steps[dice.weigh({ command: 47, edit: 35, read: 68, words: 50 })]();
  return { ...dice, between, sentence, prose, source, step };
}

/** Makes a folder a repository of `files` files, and then changes `changed` of them. Gives their paths. */
export function plantRepository({ env }, folder, { files, changed, lines = () => 60 }) {
  const inputs = inputsFor(files);
  const paths = Array.from({ length: files }, (_, index) => `src/part-${index % 20}/file-${index}.ts`);
  writeFiles(folder, Object.fromEntries(paths.map((path, index) => [path, inputs.source(lines(index))])));
  for (const words of ["init -q -b main", "add .", "commit -qm Start"])
    git({ env, project: folder }, ...words.split(" "));
  for (const [index, path] of paths.slice(0, changed).entries())
    writeFileSync(join(folder, path), inputs.source(lines(index)));
  return paths;
}

/** As many JPEGs of noise as a message takes, of about this size in all. */
export async function photosOf(bytes) {
  const side = Math.round(Math.sqrt(bytes / limits.messagePhotos / NOISE_BYTES_A_PIXEL));
  const noise = { type: "gaussian", mean: 128, sigma: 30 };
  const picture = sharp({ create: { width: side, height: side, channels: 3, background: "grey", noise } });
  return Array(limits.messagePhotos).fill((await picture.jpeg().toBuffer()).toString("base64url"));
}
