import { signal } from "@preact/signals";
import { links, reportStoreProblem } from "../state/desktops.ts";
import { storedValue } from "../store/values.ts";

/** A message that has not been sent yet. Each photo is a JPEG in base64url. */
export interface Draft {
  text: string;
  photos: string[];
}

export const NEW_TASK = "new task";
export const draftKey = (link: string, run: string): string => `${link}/${run}`;

function isListed(key: string): boolean {
  const keys = links
    .peek()
    .flatMap(({ id, runs, endedRuns }) => [...runs, ...endedRuns].map((run) => draftKey(id, run.id)));
  return key === NEW_TASK || keys.includes(key);
}

/** One part of every draft, by its key. Text and photos are stored apart, so that typing rewrites no photo. */
function draftPart<T extends string | string[]>(name: string, empty: T) {
  const stored = storedValue<Record<string, T>>(name, {});
  const all = signal<Record<string, T>>({});
  stored.read().then((found) => (all.value = { ...found, ...all.peek() }), reportStoreProblem);
  return {
    get: (key: string): T => all.value[key] ?? empty,
    set(key: string, value: T): void {
      all.value = { ...all.peek(), [key]: value };
      const isKept = ([other, kept]: [string, T]): boolean => kept.length > 0 && isListed(other);
      stored
        .update((before) => Object.fromEntries(Object.entries({ ...before, [key]: value }).filter(isKept)))
        .catch(reportStoreProblem);
    },
  };
}

const texts = draftPart<string>("messageTexts", "");
const photos = draftPart<string[]>("messagePhotos", []);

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
  addToDraft(to, text);
  if (photos.length > 0) setDraft(to, { photos });
  setDraft(from, { text: "", photos: [] });
}
