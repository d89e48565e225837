import type { FileAccess, FileEffects } from "./files/accesses.ts";
import type { DiskView } from "./files/view.ts";
import { editors, gitReaderOptions, type Reader, readers } from "./programs/readers.ts";
import { isListed, type Option, optionsAmong, rowFor } from "./shell/invocation.ts";
import { ownLaunches, type Part } from "./shell/part.ts";
import type { Launch } from "./shell/unwrap.ts";
import type { Word } from "./shell/word.ts";

/** Git takes any folder with a `HEAD` file for a bare repository, and obeys a `config` that an edit put beside it. */
function isInPlantedRepository({ folders }: FileEffects, view: DiskView): boolean {
  return folders.some((real) => view.upwards(real).some((folder) => view.disk.kind(`${folder}/HEAD`) === "file"));
}

function areOptionsSafe({ options, operands, words }: Launch, reader: Reader, depth: number): boolean {
  const subcommand = operands[depth - 1]?.at ?? 0;
  return options.every(({ name, value, at }) => {
    if (at < subcommand) return isListed(name, gitReaderOptions);
    // If the program saw no value here, it would see an option that we have not checked.
    const hidesOption = value === words[at + 1] && /^-\D/.test(value?.text ?? "") && !isListed(name, reader.patterns);
    if (isListed(name, reader.valued)) return !hidesOption;
    if (value) return name.startsWith("--") && isListed(name, reader.switches);
    return /^-[\d-]$/.test(name) || [name, words[at]?.text ?? ""].some((each) => isListed(each, reader.switches));
  });
}

function areOperandsSafe(operands: Word[], reader: Reader): boolean {
  const isCounted = reader.maxOperands !== undefined || reader.operands;
  if (operands.length > (reader.maxOperands ?? Number.POSITIVE_INFINITY)) return false;
  return operands.every(({ text, glob }, index) => {
    // Not every program stops reading options at `--`: `find` does not.
    if (/^-./.test(text) && !(index === 0 && reader.patterns)) return false;
    return (
      !(glob && isCounted) &&
      [reader.operands, index ? undefined : reader.first].every((shape) => shape?.test(text) ?? true)
    );
  });
}

/** Whether the program of a plain part only reads. The paths that it reads are checked separately, by the flags. */
export function isReadOnly(part: Part, effects: FileEffects, view: DiskView): boolean {
  const [launch, inner] = ownLaunches(part);
  const found = launch && !inner ? rowFor(readers, launch) : undefined;
  if (!launch || !found) return false;
  const { row: reader, depth } = found;
  const name = launch.words[0]?.text ?? "";
  if (name !== launch.program && !isListed(name, reader.aliases)) return false;
  if (launch.program === "git" && isInPlantedRepository(effects, view)) return false;
  if (reader.filesOnly && effects.accesses.some(({ real }) => view.isFolder(real))) return false;
  // Git takes the word after `--sort` or `--format` for its value, even if that word is `--list`.
  const [listing] = optionsAmong(launch.options, reader.listsWith);
  const lists = listing && !/^--(sort|format)$/.test(launch.words[listing.at - 1]?.text ?? "");
  if (reader.listsWith && launch.operands.length > depth && !lists) return false;
  if (reader.needsOption && !launch.options.length) return false;
  if (reader.anything) return true;
  return areOptionsSafe(launch, reader, depth) && areOperandsSafe(launch.operands.slice(depth), reader);
}

/** Whether the program of a plain part does no more than an edit could, to the files that it names. */
export function isEditor(part: Part, { accesses }: FileEffects, view: DiskView): boolean {
  const [launch, inner] = ownLaunches(part);
  const allowed = launch && !inner && editors.get(launch.words[0]?.text ?? "");
  if (!allowed) return false;
  const isSafe = ({ name, value, at }: Option): boolean => {
    if (!isListed(name, "-i -I --in-place")) return isListed(name, allowed);
    // The value is a backup's suffix, which can name another folder. BSD's sed takes the next word for it.
    const isUnclear = !value && view.place.oldBash && launch.words[at + 1]?.text !== "";
    return isListed(name, allowed) && !isUnclear && /^[\w.~]*$/.test(value?.text ?? "");
  };
  // A folder or a link that is put somewhere else can lead anywhere from there.
  const isFolderOrLink = ({ use, real, isLink }: FileAccess): boolean =>
    use !== "writes" && (!!isLink || view.isFolder(real));
  return launch.options.every(isSafe) && !accesses.some(isFolderOrLink);
}
