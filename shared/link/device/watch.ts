import * as v from "valibot";
import { StepsPage } from "../../step.ts";
import { WATCH_MS } from "../messages.ts";
import { WATCH_KEY } from "./exchange.ts";
import type { Session } from "./session.ts";
import { hasOlder, type RunSteps, withOlder, withOutput, withPage } from "./steps.ts";

/** Where a run's steps are held. A signal fits. */
export interface StepsHolder {
  value: RunSteps | undefined;
}

const RESEND_MS = 2000;
/** Renewing the watch also brings any last page that was lost. */
const RENEW_MS = WATCH_MS / 3;

/** Keeps a run's steps up to date while the app is visible, until the returned function is called. */
export function watchSteps(session: Session, run: string, holder: StepsHolder): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  let askedAt = 0;
  let resendMs = RESEND_MS;

  function askIn(delay: number): void {
    clearTimeout(timer);
    timer = setTimeout(ask, delay);
  }

  function end(): void {
    clearTimeout(timer);
    if (askedAt) session.send(WATCH_KEY, { type: "watch", run });
    askedAt = 0;
  }

  function ask(): void {
    if (session.isVisible) {
      const { version = 0, change = 0 } = holder.value ?? {};
      session.send(WATCH_KEY, { type: "watch", run, copy: { version, change } });
      askedAt = Date.now();
      askIn(resendMs);
      resendMs = Math.min(resendMs * 2, RENEW_MS);
    } else end();
  }

  function receive(page: unknown, change: number): void {
    if (!askedAt || !v.is(StepsPage, page) || page.run !== run) return;
    const next = withPage(holder.value, page, change);
    if (next && next === holder.value) return;
    if (next) holder.value = next;
    resendMs = RESEND_MS;
    askIn(next ? Math.min(askedAt + RENEW_MS - Date.now(), RENEW_MS) : 0);
  }

  const stopListening = session.listen((event) => {
    if (event.type === "steps") receive(event.page, event.change);
    if (event.type === "awake") ask();
    if (event.type === "closed") clearTimeout(timer);
  });
  ask();
  return () => {
    stopListening();
    end();
  };
}

export async function loadOlderSteps(session: Session, run: string, holder: StepsHolder): Promise<void> {
  const asked = holder.value;
  if (!asked || !hasOlder(asked)) return;
  const { steps, version } = await session.query({ type: "olderSteps", run, before: asked.first });
  const copy = holder.value;
  if (copy?.began !== asked.began) return;
  holder.value = withOlder(copy, steps, version);
  if (version < copy.version) session.wake();
}

export async function loadStepOutput(
  session: Session,
  run: string,
  holder: StepsHolder,
  number: number,
): Promise<string> {
  const stepNow = (): unknown => holder.value?.steps.find((step) => step.number === number);
  const kept = holder.value?.outputs.find(([other]) => other === number);
  if (kept) return kept[1];
  const step = stepNow();
  const { output } = await session.query({ type: "stepOutput", run, number });
  if (holder.value && step && step === stepNow()) holder.value = withOutput(holder.value, number, output);
  return output;
}
