import { join } from "node:path";
import { root } from "../../support/sandbox.ts";
import { diskMib, npm } from "../npm.ts";
import { byTurns, timed } from "../samples.ts";
import { inSandbox } from "../sandboxes.ts";

export function measure(report, { hapi, quick }) {
  return inSandbox(async (sandbox) => {
    const packed = await npm(root, "pack", "--silent", "--pack-destination", sandbox.folder);
    const tarball = join(sandbox.folder, packed.trim().split("\n").at(-1));
    await npm(sandbox.project, "install", "--prefix", sandbox.project, tarball);
    const modules = join(sandbox.project, "node_modules");
    const sizes = {
      sayso: await diskMib(modules),
      hapi: hapi && (await diskMib(hapi.modules)),
      floor: await diskMib(join(modules, "libsql"), join(modules, "@libsql")),
    };
    report.goal("installed", sizes);

    const commands = {
      sayso: [join(modules, ".bin", "sayso"), "--version"],
      hapi: hapi && [hapi.launcher, "--version"],
      floor: [process.execPath, "--eval", ""],
    };
    const sample = ([program, ...words]) =>
      timed(async () => {
        const { code, stderr } = await sandbox.spawn(program, words).exited;
        if (code !== 0) throw new Error(`${program} exited with ${code}: ${stderr}`);
      });
    await byTurns(1, commands, sample);
    report.goal("version", await byTurns(quick ? 3 : 11, commands, sample));
  });
}
