import { effect, type ReadonlySignal, type Signal, signal, untracked } from "@preact/signals";
import { type RunSteps, withOlder } from "../../shared/link/device/steps.ts";
import { loadOlderSteps, loadStepOutput, watchSteps } from "../../shared/link/device/watch.ts";
import { readSteps, type StepsPart, writeSteps } from "../store/steps.ts";
import { reportStoreProblem } from "./desktops.ts";
import { requireSession, sessions } from "./sessions.ts";

interface Copy {
  steps: Signal<RunSteps | undefined>;
  /** Resolves once the stored copy has been read. */
  read: Promise<void>;
  watchers: number;
}

/** The runs that were last looked at stay in memory, the latest last. */
const copies = new Map<string, Copy>();
const COPIES_IN_MEMORY = 8;
const SAVE_DELAY_MS = 500;

async function readStored(link: string, run: string, steps: Copy["steps"]): Promise<void> {
  const last = await readSteps(link, run, "last");
  if (!last) return;
  steps.value = last;
  const all = await readSteps(link, run, "all");
  if (all?.began === last.began) steps.value = withOlder(last, all.steps, all.version);
}

function copyOf(link: string, run: string): Copy {
  const key = `${link}/${run}`;
  let copy = copies.get(key);
  if (!copy) {
    const steps = signal<RunSteps>();
    copy = { steps, read: readStored(link, run, steps).catch(reportStoreProblem), watchers: 0 };
  }
  copies.delete(key);
  copies.set(key, copy);
  for (const [old, { watchers }] of [...copies].slice(0, -COPIES_IN_MEMORY)) if (watchers === 0) copies.delete(old);
  return copy;
}

/** A run's steps, as far as this device knows them. */
export function stepsOf(link: string, run: string): ReadonlySignal<RunSteps | undefined> {
  return copyOf(link, run).steps;
}

export const readStoredSteps = (link: string, run: string): Promise<void> => copyOf(link, run).read;

/** Stores a copy as it changes, until the function that it gives is called. */
function keepStored(link: string, run: string, { steps }: Copy): () => void {
  const saved: Partial<Record<StepsPart, RunSteps>> = {};
  let timer: ReturnType<typeof setTimeout> | undefined;
  const save = (part: StepsPart): void => {
    const copy = steps.peek();
    if (copy && copy !== saved[part]) writeSteps(link, run, part, copy).catch(reportStoreProblem);
    saved[part] = copy;
  };
  const saveBoth = (): void => {
    save("last");
    save("all");
  };
  const unsubscribe = steps.subscribe(() => {
    timer ??= setTimeout(() => {
      timer = undefined;
      save("last");
    }, SAVE_DELAY_MS);
  });
  document.addEventListener("visibilitychange", saveBoth);
  return () => {
    unsubscribe();
    clearTimeout(timer);
    document.removeEventListener("visibilitychange", saveBoth);
    saveBoth();
  };
}

/** Follows a run's steps until the function that it gives is called. */
export function watchRun(link: string, run: string): () => void {
  const copy = copyOf(link, run);
  let stops: (() => void)[] | undefined = [];
  copy.watchers++;
  copy.read.then(() => {
    const follow = (): (() => void) | undefined => {
      const session = sessions.value.get(link);
      return session && untracked(() => watchSteps(session, run, copy.steps));
    };
    stops?.push(effect(follow), keepStored(link, run, copy));
  });
  return () => {
    copy.watchers--;
    for (const stop of stops ?? []) stop();
    stops = undefined;
  };
}

export async function loadOlder(link: string, run: string): Promise<void> {
  const { steps, read } = copyOf(link, run);
  await read;
  await loadOlderSteps(requireSession(link), run, steps);
}

export async function loadOutput(link: string, run: string, number: number): Promise<string> {
  const { steps, read } = copyOf(link, run);
  await read;
  return loadStepOutput(requireSession(link), run, steps, number);
}
