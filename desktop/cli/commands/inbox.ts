import type { Command } from "commander";
import type { Card } from "../../../shared/card.ts";
import { describeOutcome } from "../../../shared/outcome.ts";
import { counted, messageOf, oneLine } from "../../../shared/text.ts";
import { Client } from "../../client/client.ts";
import { NoDaemonError, SaysoError } from "../../client/error.ts";
import { findHome } from "../../client/home.ts";
import { callDaemon, whileChecking } from "../daemon.ts";
import { Cancelled } from "../exit.ts";
import { chooseAnswer } from "../inbox/answer.ts";
import { printCard } from "../inbox/show.ts";
import { isInteractive, printJson, say } from "../terminal/output.ts";
import { pick } from "../terminal/prompts.ts";
import { withExamples } from "../usage.ts";

/** Throws once the card has been answered elsewhere, which closes the prompt. */
async function checkOpen(card: Card, client: Client): Promise<void> {
  const status = await client.call("status", {}).catch(() => undefined);
  if (!status || status.waiting.some(({ id }) => id === card.id)) return;
  const outcomes = await client.call("log", { limit: 100, run: card.run.id });
  const outcome = outcomes.find(({ number }) => number === card.number);
  throw new SaysoError(`This card is no longer waiting${outcome ? `: ${describeOutcome(outcome, "")}` : ""}.`);
}

/** Resolves to false if the person leaves the card waiting. */
async function answerCard(card: Card, client: Client): Promise<boolean> {
  printCard(card);
  try {
    const answer = await whileChecking(
      () => checkOpen(card, client),
      (signal) => chooseAnswer(card, signal),
    );
    if (!answer) return false;
    const outcome = await callDaemon("inbox/answer", { card: card.id, answer });
    say([describeOutcome(outcome, ""), outcome.reason].filter(Boolean).join(" · "));
  } catch (error) {
    if (error instanceof Cancelled || error instanceof NoDaemonError) throw error;
    say(messageOf(error));
  }
  return true;
}

function pickCard(cards: Card[]): Promise<Card | null> {
  const items = cards.map((card) => ({
    value: card as Card | null,
    label: oneLine(`${card.run.project} · ${card.line}`, 100),
    hint: card.flags.map(({ label }) => label).join(", ") || undefined,
  }));
  return pick(`${counted(cards.length, "card")} waiting, the oldest first`, [...items, { value: null, label: "Quit" }]);
}

async function answerAll(): Promise<void> {
  const client = new Client(findHome());
  for (;;) {
    const cards = await callDaemon("inbox", {});
    if (cards.length === 0) return say("Nothing is waiting.");
    const card = cards.length === 1 ? cards[0] : await pickCard(cards);
    if (!card || (!(await answerCard(card, client)) && cards.length === 1)) return;
  }
}

async function inbox({ json }: { json?: boolean }): Promise<void> {
  if (isInteractive() && !json) return answerAll();
  const cards = await callDaemon("inbox", {});
  if (json) return printJson(cards);
  for (const card of cards) printCard(card);
  say(cards.length > 0 ? "\nTo answer, run `sayso inbox` in a terminal." : "Nothing is waiting.");
}

export function define(command: Command): void {
  command
    .summary("answer waiting cards in this terminal")
    .description(
      "Shows each waiting card in full, and takes your answer. Some choices are offered only here, not on devices. " +
        "Without a terminal, it only prints the cards.",
    )
    .option("--json", "print the cards as JSON")
    .action(inbox);
  withExamples(command, { "sayso inbox": "", "EDITOR=nano sayso inbox": "Edit opens a plan in that editor" });
}
