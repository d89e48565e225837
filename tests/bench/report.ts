import { goals as goalRows } from "./goals.ts";

const NONE = "–";
/** Work that is exactly linear comes out on either side of ten times. */
export const isWorseThanLinear = ({ usual, large }) => large / usual > 12;

export function format(value, unit = "") {
  if (value === undefined) return NONE;
  const digits = Math.abs(value) >= 100 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 3 };
  if (value === 1 && unit === "trips") return "1 trip";
  return `${(value + 0).toLocaleString("en", digits)}${unit === "%" ? "" : " "}${unit}`.trim();
}

const tables = {
  goals: ["Goals", "", "Sayso", "HAPI", "ratio", "floor", "goal", "met"],
  day: ["A day's use", "", "amount", "of Cloudflare's free limit"],
  agents: ["Each agent, in milliseconds", "", "approved call", "step", "Send", "photo", "Stop", "new task"],
  blocking: ["Large and slow requests", "", "another run's longest wait", "daemon's peak memory"],
  growth: ["At ten times the size", "", "usual", "large", "growth"],
  other: ["Other figures", "", "Sayso", "HAPI", "floor"],
};

const line = (cells) => `| ${cells.join(" | ")} |`;

function goalCells({ what, unit = "ms", secondUnit, goal, isMet }, { first, second }) {
  const cell = (name) =>
    second[name] === undefined
      ? format(first[name], unit)
      : `${format(first[name], unit)}, ${format(second[name], secondUnit)}`;
  const times = first.hapi / first.sayso;
  const ratio = times > 0 ? (times >= 1 ? `1/${format(times)}` : format(1 / times)) : NONE;
  const met = first.sayso === undefined ? undefined : isMet(first, second);
  const verdict = met === undefined ? NONE : met ? "yes" : "**no**";
  return [what, cell("sayso"), cell("hapi"), ratio, format(first.floor, unit), goal, verdict];
}

/** Gathers rows into Markdown tables. Each row also goes to standard error as it comes, to show progress. */
export class Report {
  #goals = {};
  #rows = {};

  /** Gives figures for one of goals.ts, each as `{sayso, hapi, floor}`. Two sections may each give a part of a row. */
  goal(name, first, second = {}) {
    const known = this.#goals[name];
    this.#goals[name] = { first: { ...known?.first, ...first }, second: { ...known?.second, ...second } };
    console.error(`  ${line(goalCells(goalRows[name], this.#goals[name]))}`);
  }

  /** A figure that has no goal. */
  other(what, unit, { sayso, hapi, floor }) {
    this.row("other", what, ...[sayso, hapi, floor].map((value) => format(value, unit)));
  }

  /** One large or slow request. The longest wait of them all is the goal's figure. */
  blocking(what, { waitMs, peakMib }) {
    this.row("blocking", what, format(waitMs, "ms"), format(peakMib, "MiB"));
    this.goal("blocking", { sayso: Math.max(waitMs, this.#goals.blocking?.first.sayso ?? 0) });
  }

  /** `large` is for ten times the work of `usual`. Growth that is worse than linear is in bold. */
  growth(what, unit, { usual, large }) {
    const times = `${(large / usual).toFixed(1)}×`;
    const growth = isWorseThanLinear({ usual, large }) ? `**${times}**` : times;
    this.row("growth", what, format(usual, unit), format(large, unit), growth);
  }

  row(table, ...cells) {
    this.#rows[table] = [...(this.#rows[table] ?? []), cells];
    console.error(`  ${line(cells)}`);
  }

  toString() {
    const measured = Object.keys(goalRows).filter((name) => this.#goals[name]);
    const all = { ...this.#rows, goals: measured.map((name) => goalCells(goalRows[name], this.#goals[name])) };
    const draw = ([name, [title, ...heads]]) =>
      [`### ${title}`, "", line(heads), `|${"---|".repeat(heads.length)}`, ...all[name].map(line)].join("\n");
    return Object.entries(tables)
      .filter(([name]) => all[name]?.length > 0)
      .map(draw)
      .join("\n\n");
  }

  beside(...row) {
    this.other(...row);
  }

  alone(...row) {
    this.other(...row);
  }
}

export const goals = { under() {}, atMost() {}, atLeast() {}, shareOfHapi() {} };
