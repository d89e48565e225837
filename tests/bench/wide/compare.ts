import { sizes, startLoaded } from "../load.ts";
import { isWorseThanLinear } from "../report.ts";
import { median, repeat } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";

/** For a job that is slow to set up, and long enough that one time will do. */
export const once = (job) => Object.assign((stage) => job(stage), { count: 1 });

/** Of a family of times, reports the slowest at the large size, and any that grows worse than linearly. */
export function reportSlowest(report, family, times) {
  const members = Object.entries(times).sort(([, a], [, b]) => b.large - a.large);
  for (const [index, [name, figures]] of members.entries()) {
    if (members.length === 1) report.growth(family, "ms", figures);
    else if (index === 0) report.growth(`${family}, slowest of ${members.length}: ${name}`, "ms", figures);
    else if (isWorseThanLinear(figures)) report.growth(`${family}: ${name}`, "ms", figures);
  }
}

/**
 * Reports the median of `count` times of each job at both sizes. A job takes what `start` gives, and gives one time. An
 * object of jobs is a family, which shares a row.
 */
export async function compareSizes(report, count, jobs, start = startLoaded) {
  const times = {};
  for (const [name, size] of Object.entries(sizes)) {
    await inSandbox(async (sandbox) => {
      const stage = await start(sandbox, size);
      for (const [family, members] of Object.entries(jobs)) {
        times[family] ??= {};
        for (const [member, job] of typeof members === "function" ? [["", members]] : Object.entries(members)) {
          const ms = median(await repeat(job.count ?? count, () => job(stage)));
          times[family][member] = { ...times[family][member], [name]: ms };
          console.error(`  ${name}: ${family} ${member} ${ms.toFixed(1)} ms`);
        }
      }
    });
  }
  for (const family in times) reportSlowest(report, family, times[family]);
}
