import { existsSync, mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parse } from "jsonc-parser";
import { expect, test } from "vitest";
import { startDesktop } from "../../support/desktop.ts";
import { cli } from "../../support/sandbox.ts";
import { scratch } from "../../support/scratch.ts";
import { startTerminal } from "../../support/terminal.ts";
import { configFolder } from "./launch.ts";

const pluginIn = (sandbox) => join(configFolder(sandbox), "plugins", "sayso.js");

function save(path, text) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, text);
}

function contentsOf(folder) {
  const names = readdirSync(folder, { recursive: true }).filter((name) => statSync(join(folder, name)).isFile());
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(folder, name), "utf8")]));
}

test("attach adds its files and detach removes them, however often each is run", async () => {
  const sandbox = scratch();
  const folder = configFolder(sandbox);
  save(join(folder, "opencode.jsonc"), '\uFEFF{\r\n  // Mine\r\n  "permission": { "bash": "ask", },\r\n}');
  save(join(folder, "plugins", "mine.js"), "export default async () => ({});");
  const before = contentsOf(folder);
  const added = {
    "plugins/sayso.js": expect.stringContaining(sandbox.env.SAYSO_HOME),
    "sayso-tui.js": expect.any(String),
    "tui.jsonc": expect.stringContaining("./sayso-tui.js"),
  };
  for (const command of ["attach", "attach", "detach", "detach"]) {
    expect(await sandbox.sayso([command, "opencode"])).toMatchObject({ code: 0 });
    expect(contentsOf(folder)).toEqual({ ...before, ...(command === "attach" && added) });
  }
});

test("the terminal's plugin is listed beside the user's own, and a broken list is named and left", async () => {
  const sandbox = scratch();
  const path = join(configFolder(sandbox), "tui.json");
  const mine = '\uFEFF{\r\n\t// Mine\r\n\t"plugin": [\r\n\t\t"mine"\r\n\t]\r\n}';
  save(path, mine);
  await sandbox.sayso(["attach", "opencode"]);
  expect(parse(readFileSync(path, "utf8").slice(1))).toEqual({ plugin: ["./sayso-tui.js", "mine"] });
  await sandbox.sayso(["detach", "opencode"]);
  expect(readFileSync(path, "utf8")).toBe(mine);
  save(path, "{ broken");
  expect(await sandbox.sayso(["attach", "opencode"])).toMatchObject({ code: 0, stdout: expect.stringContaining(path) });
  expect(readFileSync(path, "utf8")).toBe("{ broken");
});

test("attach follows XDG_CONFIG_HOME, and the plugin imports only Node's own modules", async () => {
  const sandbox = scratch();
  const env = { XDG_CONFIG_HOME: join(sandbox.home, "my settings") };
  await sandbox.sayso(["attach", "opencode"], { env });
  const plugin = readFileSync(join(env.XDG_CONFIG_HOME, "opencode", "plugins", "sayso.js"), "utf8");
  const imports = [...plugin.matchAll(/^import .* "(.+?)(:.+)?";$/gm)].map(([, source]) => source);
  expect(new Set(imports)).toEqual(new Set(["node"]));
  expect(existsSync(pluginIn(sandbox))).toBe(false);
});

test("a file of the same name that is not Sayso's is neither replaced nor removed", async () => {
  const sandbox = scratch();
  save(pluginIn(sandbox), "// Mine");
  expect(await sandbox.sayso(["attach", "opencode"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("not Sayso's"),
  });
  await sandbox.sayso(["detach", "opencode"]);
  expect(readFileSync(pluginIn(sandbox), "utf8")).toBe("// Mine");
});

test("doctor notices a plugin from another version, and the daemon renews it", async () => {
  const sandbox = scratch();
  await sandbox.sayso(["attach", "opencode"]);
  const current = readFileSync(pluginIn(sandbox), "utf8");
  const socket = JSON.stringify(join(sandbox.env.SAYSO_HOME, "daemon.sock"));
  writeFileSync(pluginIn(sandbox), `${current.split("\n")[0]}\nconst SAYSO_SOCKET = ${socket};\n`);
  expect((await sandbox.sayso(["doctor"])).stdout).toContain("sayso attach opencode");
  await startDesktop(sandbox);
  await expect.poll(() => readFileSync(pluginIn(sandbox), "utf8") === current).toBe(true);
});

const asksToEdit = { permission: { edit: "ask" } };
const asking = { permission: { bash: "ask", webfetch: "ask" }, agent: { build: asksToEdit, general: asksToEdit } };

test("attach turns asking on only after a yes, asks no more once it is on, and detach says that it stays", async () => {
  const sandbox = scratch();
  const path = join(configFolder(sandbox), "opencode.json");
  expect((await sandbox.sayso(["attach", "opencode"])).stdout).toContain("sayso attach opencode --ask");
  const attach = (...flags) => startTerminal(sandbox, "node", [cli, "attach", "opencode", ...flags]);
  expect(await (await attach("--no-ask")).exited()).toBe(0);
  for (const key of ["n", "y"]) {
    expect(existsSync(path)).toBe(false);
    const terminal = await attach();
    await terminal.shows("asks first?");
    await terminal.press(key);
    expect(await terminal.exited()).toBe(0);
  }
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual(asking);
  expect(await (await attach()).exited()).toBe(0);
  expect((await sandbox.sayso(["detach", "opencode"])).stdout).toContain(`${path} stay`);
  expect(JSON.parse(readFileSync(path, "utf8"))).toEqual(asking);
});

test("turning asking on keeps every line of the user's file, byte for byte", async () => {
  const sandbox = scratch();
  const path = join(configFolder(sandbox), "opencode.jsonc");
  const lines = [
    "\uFEFF// Café",
    "{",
    '\t"$schema": "https://opencode.ai/config.json",',
    '\t"model": "a/b", // The cheap one',
    '\t"permission": {',
    '\t\t"bash": {',
    '\t\t\t"rm *": "deny", /* Never */',
    "\t\t},",
    "\t},",
    "}",
  ];
  save(path, lines.join("\r\n"));
  await sandbox.sayso(["attach", "opencode", "--ask"]);
  const text = readFileSync(path, "utf8");
  expect(text.split("\r\n")).toEqual(expect.arrayContaining(lines));
  expect(text).not.toMatch(/[^\r]\n/);
  expect(Object.entries(parse(text.slice(1)).permission.bash)).toEqual([
    ["*", "ask"],
    ["rm *", "deny"],
  ]);
});

test.each([
  [
    "one action for everything",
    { permission: "allow" },
    { permission: { "*": "allow", webfetch: "ask", bash: "ask" } },
  ],
  ["a denial of everything", { permission: { "*": "deny" } }, { permission: { "*": "deny" }, agent: undefined }],
  ["a tool that is switched off", { tools: { bash: false } }, { permission: { webfetch: "ask" } }],
  [
    "files that must not be edited",
    {
      permission: { edit: { "*.lock": "deny" }, bash: "ask", webfetch: "deny" },
      agent: { general: { permission: "deny" } },
    },
    { agent: { build: { permission: { edit: { "*": "ask", "*.lock": "deny" } } }, general: { permission: "deny" } } },
  ],
  [
    "an agent's own allow",
    { agent: { build: { permission: { bash: "allow", edit: "deny" } } } },
    { agent: { general: asksToEdit, build: { permission: { bash: "ask", edit: "deny" } } } },
  ],
])("turning asking on loosens nothing, given %s", async (_name, before, after) => {
  const sandbox = scratch();
  const path = join(configFolder(sandbox), "opencode.json");
  save(path, JSON.stringify(before));
  expect(await sandbox.sayso(["attach", "opencode", "--ask"])).toMatchObject({ code: 0 });
  const saved = JSON.parse(readFileSync(path, "utf8"));
  // The order of the keys matters to opencode.
  for (const key of Object.keys(after)) expect(JSON.stringify(saved[key])).toBe(JSON.stringify(after[key]));
});

test("a denial in one settings file is not overridden in another, and a broken file is named and left", async () => {
  const sandbox = scratch();
  const [json, jsonc] = ["opencode.json", "opencode.jsonc"].map((name) => join(configFolder(sandbox), name));
  save(json, '{ "permission": { "bash": "deny" } }');
  save(jsonc, '{\n  "model": "a/b"\n  "theme": "dark"\n}');
  const before = contentsOf(configFolder(sandbox));
  expect(await sandbox.sayso(["attach", "opencode", "--ask"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`${jsonc} is not a JSON object: see line 3`),
  });
  expect(contentsOf(configFolder(sandbox))).toMatchObject(before);
  save(jsonc, "// Nothing yet\n");
  await sandbox.sayso(["attach", "opencode", "--ask"]);
  expect(readFileSync(jsonc, "utf8")).toContain("// Nothing yet");
  expect(parse(readFileSync(jsonc, "utf8")).permission).toEqual({ webfetch: "ask" });
});
