import { signal } from "@preact/signals";
import { limits } from "../../shared/limits.ts";
import { pairedLinks, reportStoreProblem } from "../state/desktops.ts";
import { storedValue } from "../store/values.ts";

/** A message that has not been sent yet. Each photo is a JPEG in base64url. */
export interface Draft {
  text: string;
  photos: string[];
}

export const NEW_TASK = "new task";
export const draftKey = (link: string, run: string): string => `${link}/${run}`;

/** A draft lasts as long as its run is listed. An order's photos are kept under its id, in case it is to be edited. */
function keysInUse(): string[] {
  return pairedLinks
    .peek()
    .flatMap(({ id, runs, endedRuns, orders }) => [
      NEW_TASK,
      ...[...runs, ...endedRuns].map((run) => draftKey(id, run.id)),
      ...orders.filter(({ state }) => state !== "delivered").map((order) => order.id),
    ]);
}

/** One part of every draft, by its key. Text and photos are stored apart, so that typing rewrites no photo. */
function draftPart<T extends string | string[]>(name: string, empty: T) {
  const stored = storedValue<Record<string, T>>(name, {});
  const all = signal<Record<string, T>>({});
  const loading = stored.read().then((found) => (all.value = { ...found, ...all.peek() }), reportStoreProblem);
  function save(changed: Record<string, T>): void {
    const keys = keysInUse();
    const isKept = ([key, value]: [string, T]): boolean => value.length > 0 && keys.includes(key);
    stored
      .update((before) => Object.fromEntries(Object.entries({ ...before, ...changed }).filter(isKept)))
      .catch(reportStoreProblem);
  }
  return {
    get: (key: string): T => all.value[key] ?? empty,
    set(key: string, value: T): void {
      all.value = { ...all.peek(), [key]: value };
      save({ [key]: value });
    },
    async prune(): Promise<void> {
      await loading;
      const keys = keysInUse();
      if (Object.keys(all.peek()).some((key) => !keys.includes(key))) save({});
    },
  };
}

const texts = draftPart<string>("messageTexts", "");
const photos = draftPart<string[]>("messagePhotos", []);

/** Deletes the stored drafts whose run or desktop has gone. */
export const pruneDrafts = (): Promise<unknown> => Promise.all([texts.prune(), photos.prune()]);

export const draftOf = (key: string): Draft => ({ text: texts.get(key), photos: photos.get(key) });

export function setDraft(key: string, change: Partial<Draft>): void {
  if (change.text !== undefined) texts.set(key, change.text);
  if (change.photos) photos.set(key, change.photos);
}

/** Adds to the end of a draft, so that nothing already typed is lost. */
export function addToDraft(key: string, text: string): void {
  setDraft(key, { text: [draftOf(key).text.trimEnd(), text].filter(Boolean).join("\n\n") });
}

export function moveDraft(from: string, to: string): void {
  const { text, photos } = draftOf(from);
  if (text) addToDraft(to, text);
  setDraft(to, { photos: [...draftOf(to).photos, ...photos].slice(0, limits.messagePhotos) });
  setDraft(from, { text: "", photos: [] });
}
