import { judge } from "../../../desktop/gate/index.ts";
import { limits } from "../../../shared/limits.ts";
import { command, gateIn, plantProject } from "../../gate/project.ts";
import { eachOf } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";
import { reportSlowest } from "../wide/compare.ts";

const everyday = [
  "git status",
  "cd pkg && CI=1 npm test 2>&1 | tail -20",
  "grep -rn TODO src --include='*.ts'",
  "git add -A && git commit -m \"$(cat <<'EOF'\nFix the total\nEOF\n)\"",
  "sudo env A=1 sh -c 'git push --force'",
];

/** Each gives the piece at an index. Names differ, so that no look-up is answered from an earlier one. */
const shapes = {
  "many parts": (index) => `git log -1 f${index} && `,
  "many words": (index) => (index ? `src/f${index}.ts ` : "cat "),
  "one long word": (index) => (index ? "word" : "git commit -m "),
  substitutions: (index) => `echo $(cat f${index}); `,
  "open substitutions": () => "$(",
  wrappers: (index) => `env sh -c 'rm f${index}'; `,
};

function commandOf(piece, bytes) {
  let text = "";
  for (let index = 0; text.length + piece(index).length < bytes - 2; index++) text += piece(index);
  return `${text}ls`;
}

/** Milliseconds, sorted. */
function timings(runs, work) {
  const time = (_, index) => {
    const start = performance.now();
    work(index);
    return performance.now() - start;
  };
  Array.from({ length: Math.ceil(runs / 4) }, time);
  return Array.from({ length: runs }, time).sort((a, b) => a - b);
}

/** On the real disk, with 1,000 rules of which half are on the programs judged. */
export function measure(report) {
  return inSandbox((sandbox) => {
    plantProject(sandbox);
    const rules = Array.from({ length: 1000 }, (_, index) => ({
      action: ["allow", "ask", "deny"][index % 3],
      command: `${["git", "npm run", `tool${index}`, `other${index}`][index % 4]} task${index}`,
    }));
    const context = gateIn(sandbox).context({ rules });
    const verdicts = timings(3000, (index) => judge(command(everyday[index % everyday.length]), context));
    report.other("A verdict with 1,000 rules", "ms", { sayso: verdicts[1500] });
    const median = (text) => timings(3, () => judge(command(text), context))[1];
    const atBothSizes = (piece) => ({
      usual: median(commandOf(piece, limits.commandBytes / 10)),
      large: median(commandOf(piece, limits.commandBytes)),
    });
    reportSlowest(report, "A verdict on a 10 kB command", eachOf(shapes, atBothSizes));
  });
}
