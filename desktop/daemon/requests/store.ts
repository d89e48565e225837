import { limits } from "../../../shared/limits.ts";
import type { Outcome } from "../../../shared/outcome.ts";
import type { RunReport } from "../../../shared/run.ts";
import { oneLine } from "../../../shared/text.ts";
import { cardForDevices, type StoredCard } from "../cards/draft.ts";
import { kindOf, lineOf } from "../cards/line.ts";
import { isLargerThan } from "../cards/size.ts";
import type { Database } from "../database.ts";
import type { Feed } from "../feed.ts";
import type { Grants } from "../grants.ts";
import type { History } from "../history.ts";
import type { Runs } from "../runs/runs.ts";
import { maskSecrets } from "../secrets.ts";
import { Table } from "../table.ts";
import { secretsIn } from "./decision.ts";
import type { RunRequest } from "./judge.ts";
import { pastRequest } from "./past-request.ts";
import { sentenceFor } from "./reasons.ts";
import { type AcceptedAnswer, cardOf, type OutcomeFacts, type RequestState, type Transition } from "./state.ts";

const REASON_LENGTH = 300;

/** A request that the daemon is dealing with. */
export interface OpenRequest extends RunRequest {
  /** The waiter's name for it. */
  id: string;
  state: RequestState;
}

interface RequestRow extends Omit<RunRequest, "run"> {
  id: string;
  report: RunReport;
  card: StoredCard;
}

interface AnswerRow {
  name: "decided" | "released";
  answer: AcceptedAnswer;
}

/** The part of an outcome that says which request it is about. */
type Subject = Omit<Outcome, keyof OutcomeFacts | "at">;

function subjectOf({ run, request }: RunRequest, number: number, line: string): Subject {
  const { id, agent } = run.report;
  const names = { agent, title: run.progress.title, project: run.place.name };
  return { number, run: id, ...names, kind: kindOf(request), line: maskSecrets(line, run.secrets) };
}

function outcomeOf(subject: Subject, { action, by, device, progress, reason }: OutcomeFacts): Outcome {
  const sentence = reason && maskSecrets(oneLine(sentenceFor(reason), REASON_LENGTH));
  return { ...subject, at: Date.now(), action, by, device, progress, reason: sentence };
}

/** Stores each transition of a request, and only then tells the devices. One that cannot be stored throws. */
export class RequestStore {
  readonly #database: Database;
  /** Both are by the card's number. An answer is stored apart, so that a large request is written only once. */
  readonly #requests: Table<RequestRow>;
  readonly #answers: Table<AnswerRow>;
  readonly #feed: Feed;
  readonly #history: History;
  readonly #grants: Grants;

  constructor(database: Database, feed: Feed, history: History, grants: Grants) {
    this.#database = database;
    this.#requests = new Table(database, "requests");
    this.#answers = new Table(database, "answers");
    this.#feed = feed;
    this.#history = history;
    this.#grants = grants;
  }

  /** The requests that were open when the daemon last stopped. */
  restore(runs: Runs): OpenRequest[] {
    return this.#requests.all().map(({ report, card, ...rest }) => {
      const answered = this.#answers.get(card.content.number);
      if (!answered) this.#feed.addCard({ card: cardForDevices(card), version: card.version });
      return { ...rest, run: runs.receive(report), state: { card, ...(answered ?? { name: "waiting" }) } };
    });
  }

  /** Moves a request to its next state. `usedGrants` are those that allowed it. */
  save(open: OpenRequest, { state, facts }: Transition, usedGrants: string[] = []): Outcome | undefined {
    const card = cardOf(state) ?? cardOf(open.state);
    if (!card) {
      open.state = state;
      return undefined;
    }
    const { number, line } = card.content;
    const outcome = facts && outcomeOf(subjectOf(open, number, line), facts);
    const settled = outcome && { outcome, version: this.#feed.nextChange() };
    this.#database.write(() => {
      this.#write(open, state, number);
      if (settled) this.#history.put(settled, open.id, state.name === "abandoned" ? state : undefined);
      if (!cardOf(state)) this.#history.putRequest(number, pastRequest(card.content, open.run.secrets));
      this.#grants.use(usedGrants);
    });
    open.state = state;
    if (state.name === "waiting") this.#feed.addCard({ card: cardForDevices(card), version: card.version });
    if (settled) this.#feed.addOutcome(settled);
    return outcome;
  }

  /** Corrects the outcome of a request that had been abandoned. */
  correct(id: string, subject: Subject, facts: OutcomeFacts): void {
    const settled = { outcome: outcomeOf(subject, facts), version: this.#feed.nextChange() };
    this.#history.put(settled, id);
    this.#feed.addOutcome(settled);
  }

  /** Records a call that was decided with no card. Devices are told only of a denial. */
  saveUnasked(asked: RunRequest, facts: OutcomeFacts, usedGrants: string[] = []): Outcome {
    const { run, request } = asked;
    const subject = subjectOf(asked, this.#feed.nextNumber(), lineOf(request, run.place));
    const outcome = outcomeOf(subject, facts);
    const settled = { outcome, version: facts.action === "allowed" ? 0 : this.#feed.nextChange() };
    this.#database.write(() => {
      this.#history.put(settled);
      // A line of the history holds only the start of a long command.
      if (request.kind === "command" && request.command !== outcome.line) {
        const folder = request.cwd ?? run.place.cwd;
        const body = { kind: "command" as const, command: request.command, folder, arguments: [] };
        this.#history.putRequest(outcome.number, pastRequest({ body, flags: [] }, run.secrets));
      }
      this.#grants.use(usedGrants);
    });
    if (settled.version) this.#feed.addOutcome(settled);
    return outcome;
  }

  #write({ id, run, request, lineage }: OpenRequest, state: RequestState, number: number): void {
    // Writing a larger one would hold up every other run. After a restart, its waiter asks again and gets a new card.
    const isStored = !isLargerThan(request, limits.frameBytes);
    if (isStored && state.name === "waiting") {
      this.#requests.put(number, { id, report: run.report, request, lineage, card: state.card });
    } else if (isStored && (state.name === "decided" || state.name === "released")) {
      const { name, card, answer } = state;
      const isSecret = answer.decision && secretsIn(card.content.body, answer.decision).length > 0;
      this.#answers.put(number, { name, answer: isSecret ? { ...answer, decision: undefined } : answer });
    } else {
      this.#requests.delete(number);
      this.#answers.delete(number);
      // The request may have held a token.
      this.#database.purgeSoon();
    }
  }
}
