import type { Card } from "../../../shared/card.ts";
import { randomId } from "../../../shared/link/bytes.ts";
import { pathsOf } from "../../../shared/place.ts";
import type { Decision, Request } from "../../../shared/request.ts";
import type { Child } from "../../../shared/socket.ts";
import type { Grant } from "../../gate/index.ts";
import {
  assess,
  editedPaths,
  flagKinds,
  grantsThatAllow,
  newTemporaryPaths,
  readsAfter,
  recheck,
  type Situation,
} from "../cards/assess.ts";
import type { Draft, StoredCard } from "../cards/draft.ts";
import type { ConfigFile } from "../config.ts";
import { appliesTo, draftGrant, type Grants } from "../grants.ts";
import { type Run, sessionOf } from "../runs/run.ts";
import type { Runs } from "../runs/runs.ts";
import type { Reads } from "../runs/store.ts";
import { hasSecret } from "../secrets.ts";

const ASKED_LENGTH = 2000;
/** To find shared grants, a new card is compared with those of its kind and project, if there are at most this many. */
const COMPARED_CARDS = 30;
const COMPARED_COMMAND_LENGTH = 2000;
const MOST_TEMPORARY_PATHS = 200;

/** A request, and who made it. */
export interface RunRequest {
  run: Run;
  request: Request;
  /** The child agent that asks, after its ancestors. */
  lineage?: Child[];
}

function isComparable({ request }: RunRequest): boolean {
  return "tool" in request && (request.kind !== "command" || request.command.length <= COMPARED_COMMAND_LENGTH);
}

/** A cheap check, so that most calls need not be judged a second time. */
function mayMakeTemporaryFiles(request: Request): boolean {
  if (request.kind !== "command" && request.kind !== "edit") return false;
  const texts = request.kind === "command" ? [request.command] : request.changes.flatMap(pathsOf);
  return [request.cwd ?? "", ...texts].some((text) => /\b(te?mp|shm|var\/folders)\b/i.test(text));
}

/** Asks the gate about requests, with the run, the rules and the grants as they are at this moment. */
export class Judge {
  readonly #runs: Runs;
  readonly #grants: Grants;
  readonly #config: ConfigFile;
  readonly #reads: Reads;

  constructor({ runs, reads, grants, config }: { runs: Runs; reads: Reads; grants: Grants; config: ConfigFile }) {
    this.#reads = reads;
    this.#runs = runs;
    this.#grants = grants;
    this.#config = config;
  }

  async assess(asked: RunRequest, withGrants: boolean, isRenewal: boolean): ReturnType<typeof assess> {
    const assessed = await this.#upToDate(asked, withGrants, (situation) => assess(situation, isRenewal));
    if ("final" in assessed) return assessed;
    // A grant or a rule is stored as it is, so none is offered that would keep a token.
    const choices = assessed.draft.choices.filter(
      ({ grant, rules }) => !hasSecret(grant?.covering ?? rules, asked.run.secrets),
    );
    return { draft: { ...assessed.draft, choices } };
  }

  recheck(
    asked: RunRequest,
    withGrants: boolean,
    { snapshot, renewal }: StoredCard,
    files: boolean,
  ): ReturnType<typeof recheck> {
    return this.#upToDate(asked, withGrants, (situation) => recheck(situation, { snapshot, renewal }, { files }));
  }

  /** True also when the gate cannot tell. */
  async readsCredentials(asked: RunRequest): Promise<boolean> {
    const kinds = await this.#situation(asked, false)
      .then(flagKinds)
      .catch(() => undefined);
    return kinds?.includes("credentials") ?? true;
  }

  /** The ids of those of `offering`'s grants that would allow `other` too. */
  async #sharedGrants(offering: RunRequest, choices: Draft["choices"], other: RunRequest): Promise<string[]> {
    const grants = choices.flatMap(({ id, grant, deskOnly }): Grant[] => {
      const drafted = grant && !deskOnly && draftGrant(grant, offering.run, undefined);
      return drafted && appliesTo(drafted, other.run) ? [{ ...drafted, id }] : [];
    });
    return grants.length > 0 ? grantsThatAllow(await this.#situation(other, false), grants) : [];
  }

  /** Finds which grants of a new card would allow cards that already wait, and which of theirs would allow it. */
  async overlaps(
    asked: RunRequest,
    { choices }: Draft,
    waiting: (RunRequest & { state: { card: StoredCard } })[],
  ): Promise<Pick<Draft, "choices"> & Pick<Card, "allowedByGrants">> {
    const isRelated = (other: RunRequest): boolean =>
      other.run.place.project === asked.run.place.project && other.request.kind === asked.request.kind;
    const related = waiting.filter(isRelated);
    const others = isComparable(asked) && related.length <= COMPARED_CARDS ? related.filter(isComparable) : [];
    const alsoAllows = new Map<string, number[]>();
    const allowedByGrants: NonNullable<Card["allowedByGrants"]> = [];
    // A card may be settled during the comparison, so each is taken as it is now.
    for (const [other, card] of others.map((each) => [each, each.state.card] as const)) {
      const { number } = card.content;
      for (const id of await this.#sharedGrants(asked, choices, other)) {
        alsoAllows.set(id, [...(alsoAllows.get(id) ?? []), number]);
      }
      for (const choice of await this.#sharedGrants(other, card.choices, asked)) {
        allowedByGrants.push({ card: number, choice });
      }
    }
    return {
      choices: choices.map((choice) => ({ ...choice, alsoAllows: alsoAllows.get(choice.id) })),
      allowedByGrants: allowedByGrants.length > 0 ? allowedByGrants : undefined,
    };
  }

  /** All of a card but its choices. */
  content(
    { run, request, lineage }: RunRequest,
    { line, body, flags, consequences, hint, leavesSandbox }: Draft,
    own: Pick<Card, "number" | "raisedAt" | "renewed" | "allowedByGrants">,
  ): StoredCard["content"] {
    const { id, agent, asked } = run.report;
    const child = request.child ?? (lineage?.map(({ name }) => name).join(" › ") || undefined);
    const { lastWords: words, lastCommand: command } = run.progress;
    const { name: project, branch } = run.place;
    const [title, mode] = [this.#runs.title(run), this.#runs.label(run)];
    return {
      id: randomId(),
      ...own,
      line,
      run: { id, title, agent, project, branch, mode, child: child?.slice(0, 200) },
      body,
      flags,
      consequences,
      hint,
      leavesSandbox,
      says: request.says,
      before: words || command ? { words, command } : undefined,
      asked: asked && asked.length > ASKED_LENGTH ? `${asked.slice(0, ASKED_LENGTH)}…` : asked,
    };
  }

  /** Records what a decision does to its run, just before the decision is released. */
  async apply(asked: RunRequest, decision: Decision): Promise<void> {
    const { run, request } = asked;
    if (decision.kind === "allow" && mayMakeTemporaryFiles(request)) {
      const made = await newTemporaryPaths(await this.#situation(asked, false));
      run.temporaryPaths = [...new Set([...(run.temporaryPaths ?? []), ...made])].slice(-MOST_TEMPORARY_PATHS);
    }
    if (!run.gated) return;
    if (decision.kind === "approve") this.#runs.approvePlan(run, decision.mode);
    if (decision.kind === "allow") this.#reads.add(sessionOf(run), await readsAfter({ request, place: run.place }));
  }

  /** Judging can take a while. If the mode, the rules or the grants change meanwhile, it is done again. */
  async #upToDate<T>(asked: RunRequest, withGrants: boolean, work: (situation: Situation) => Promise<T>): Promise<T> {
    const idsOf = (grants: readonly Grant[]): string => grants.map(({ id }) => id).join();
    for (;;) {
      const before = await this.#situation(asked, withGrants);
      const result = await work(before);
      const { config, broken } = this.#config.read();
      const sameRules = config === before.config && broken === before.broken;
      const sameGrants = !withGrants || idsOf(this.#grants.of(asked.run)) === idsOf(before.grants);
      if (sameRules && sameGrants && this.#runs.mode(asked.run) === before.mode) return result;
    }
  }

  async #situation({ run, request, lineage }: RunRequest, withGrants: boolean): Promise<Situation> {
    const { place, gated, report } = run;
    const paths = gated && request.kind === "edit" ? await editedPaths({ request, place }) : undefined;
    return {
      ...this.#config.read(),
      request,
      place,
      lineage,
      mode: this.#runs.mode(run),
      gated: gated !== undefined,
      grants: withGrants ? this.#grants.of(run) : [],
      ownTemporaryPaths: run.temporaryPaths,
      reads: paths && this.#reads.find(sessionOf(run), paths),
      modeBeforePlan: gated?.before,
      modeBeforePlanOrder: run.progress.planOrder?.from,
      earlierPlan: run.earlierPlan,
      single: report.single,
    };
  }
}
