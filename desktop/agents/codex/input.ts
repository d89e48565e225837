import { readFile } from "node:fs/promises";
import * as v from "valibot";
import type { Connection } from "./connection.ts";
import type { Params } from "./methods.ts";

const Skills = v.object({ data: v.array(v.object({ skills: v.array(v.object({ name: v.string() })) })) });

/** The place after the sign in `[$name](path)` or `[@name](path)`, which link to a skill, an app or a plugin. */
const IN_LINK = /(?<=\[[$@])(?=[^\]\s]+\]\s*\()/;

/**
 * Codex attaches each skill that a text names as `$skill`. It looks at one part of a message at a time, so the text is
 * cut after such a sign. The model gets the same characters.
 */
async function partsOf(text: string, connection: Connection, cwd: string): Promise<string[]> {
  const { data } = text.includes("$") ? await connection.read(Skills, "skills/list", { cwds: [cwd] }) : { data: [] };
  const names = data.flatMap(({ skills }) => skills.map(({ name }) => name));
  const beforeNames = names.map((name) => `(?<=\\$)(?=${name.replace(/[^\w]/g, ".")})`);
  return text.split(new RegExp([IN_LINK.source, ...beforeNames].join("|"), "i")).filter(Boolean);
}

/** A message as plain text and JPEG files. The files are sent whole, since Codex would not read them until later. */
export async function inputOf(
  connection: Connection,
  cwd: string,
  { text, photos = [] }: { text: string; photos?: string[] },
): Promise<Params<"turn/start">["input"]> {
  const images = await Promise.all(photos.map((path) => readFile(path, "base64")));
  return [
    ...images.map((image) => ({ type: "image", url: `data:image/jpeg;base64,${image}` }) as const),
    ...(await partsOf(text, connection, cwd)).map((part) => ({ type: "text", text: part }) as const),
  ];
}
