import { type ComponentChildren, Fragment, type VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { Answer } from "../../shared/answer.ts";
import type { Body, Card, Choice } from "../../shared/card.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { Button, CONFIRM_KEYS, GuardedButton } from "../parts/button.tsx";
import { lazy } from "../parts/lazy.tsx";
import { BackLink } from "../parts/link.tsx";
import { Notice, Problem, Prose, Quote, Scroll } from "../parts/panel.tsx";
import type { Task } from "../parts/task.ts";
import { dotted, shown } from "../parts/visible.tsx";
import { since } from "../state/clock.ts";
import { offlineReason } from "../state/connection.ts";
import { lacksPasskey, pairedLinks, type WaitingCard, waiting } from "../state/desktops.ts";
import { isWide } from "../state/navigation.ts";
import { cardRoute, otherNotifiedCard, previousCard, stayOnCard, visit } from "../state/open-card.ts";
import { ConsequencePanel } from "./consequences.tsx";
import { JustBefore, RunLink, runTitle } from "./context.tsx";

const PreviousCardLine = lazy(async () => (await import("../inbox/status.tsx")).PreviousCardLine);
const LateAnswers = lazy(async () => (await import("../inbox/late-answers.tsx")).LateAnswers);
export const Enrol = lazy(async () => (await import("../pairing/enrol.tsx")).Enrol);

/** A card on the screen, and the way to answer it. */
export interface Answering {
  /** The key under which the card's draft is stored. */
  key: string;
  card: Card;
  link: DeviceLink;
  task: Task;
  choice(kind: Choice["kind"]): Choice | undefined;
  send(choice: Choice, values?: Omit<Answer, "choice">): void;
}

export interface CardProps<Kind extends Body["kind"]> {
  answering: Answering;
  body: Extract<Body, { kind: Kind }>;
}

export const agentName = ({ agent, child }: Card["run"]): string => (child ? `${agent} › ${child}` : agent);

function Heading({ answering: { key, card, link }, title }: Pick<Props, "answering" | "title">): VNode {
  const { run } = card;
  const count = waiting.value.length;
  const position = waiting.value.findIndex((entry) => entry.key === key) + 1;
  const mode = link.runs.find(({ id, at }) => id === run.id && at > card.raisedAt)?.mode ?? run.mode;
  const waited = since(card.raisedAt);
  const heading = useRef<HTMLHeadingElement>(null);
  // A screen reader starts at the new title, and no key press lands on a button of the card before.
  useLayoutEffect(() => heading.current?.focus(), [title]);
  return (
    <header class="heading">
      <div class="bar">
        <BackLink to="inbox" position={count > 1 ? `${position} of ${count}` : undefined} />
        <span class="pill">Mode: {shown(mode)}</span>
      </div>
      <h1 ref={heading} tabIndex={-1} class={title.length > 90 ? "prose long" : "prose"}>
        {shown(title)}
      </h1>
      <RunLink link={link} id={run.id} title={runTitle(run)} />
      <p class="label">
        {dotted(run.project, run.branch, `${agentName(run)} on ${link.desktop.name}`)}
        {" · "}
        <span class="time">{waited === "now" ? "just now" : `waiting ${waited}`}</span>
      </p>
    </header>
  );
}

/** Takes the place of a card's buttons when the person may have come for another card. */
function WhichCard({ other }: { other: WaitingCard }): VNode {
  return (
    <>
      <p class="hint caution">Did you come for another card? This one is waiting too:</p>
      <p class="code">{shown(other.card.line)}</p>
      <div class="buttons">
        <GuardedButton onPress={stayOnCard}>Stay here</GuardedButton>
        <GuardedButton onPress={() => visit(cardRoute(other))}>Open that card</GuardedButton>
      </div>
    </>
  );
}

interface Props {
  answering: Answering;
  title: string;
  /** The controls at the bottom of the screen. */
  footer: ComponentChildren;
  /** Names the footer's state. A change creates the buttons again, which restarts their guard against stray taps. */
  stage?: string;
  children: ComponentChildren;
}

/** What every card has: a heading, warnings about the desktop, and a footer that never scrolls away. */
export function Frame({ answering, title, footer, stage, children }: Props): VNode {
  const { card, link, task } = answering;
  const { name, may, problem } = link.desktop;
  const refusal = link.refusals.find((refused) => refused.card === card.number);
  const offline = offlineReason(link);
  const other = otherNotifiedCard.value;
  const hasFields = card.body.kind === "question" || card.body.kind === "form";
  const notices: [title: string, text: string | undefined][] = [
    ["Your answer was refused", refusal?.reason],
    [`${name} has a problem`, problem],
    ["This replaces an earlier card", card.renewed],
  ];
  return (
    <>
      <Scroll>
        {!isWide.value && previousCard.value && <PreviousCardLine />}
        {!isWide.value && pairedLinks.value.some(({ lateAnswers }) => lateAnswers.length > 0) && <LateAnswers />}
        <Heading answering={answering} title={title} />
        {lacksPasskey(link) && <Enrol link={link} />}
        {notices.map(
          ([heading, text]) =>
            text && (
              <Notice tone="warning" title={heading}>
                <Prose text={text} />
              </Notice>
            ),
        )}
        {may === "view" ? <fieldset disabled={hasFields}>{children}</fieldset> : children}
        {card.consequences?.map((consequence) => (
          <ConsequencePanel link={link} run={card.run.id} consequence={consequence} />
        ))}
        {card.body.kind !== "question" && <Quote label="The agent says" text={card.says} />}
        <JustBefore card={card} />
        {card.asked !== card.run.title && <Quote label="You asked" text={card.asked} />}
      </Scroll>
      <footer class="footer">
        <Problem text={task.problem} />
        {may === "view" ? (
          <p class="hint">This device can only view. Answer at the desk.</p>
        ) : other ? (
          <WhichCard other={other} />
        ) : (
          <>
            {offline && <p class="hint caution">{shown(offline)} An answer will be queued.</p>}
            {card.hint && (!stage || card.body.kind === "plan") && <p class="hint">{shown(card.hint)}</p>}
            <Fragment key={stage}>{footer}</Fragment>
          </>
        )}
      </footer>
    </>
  );
}

interface AnswerButtonProps {
  answering: Answering;
  kind: Choice["kind"];
  look?: "primary" | "danger" | "quiet";
  values?: Omit<Answer, "choice">;
  disabled?: boolean;
  children: ComponentChildren;
}

/** Sends one kind of choice, and is absent where the desktop did not offer it. */
export function AnswerButton({ answering, kind, look, values, disabled, children }: AnswerButtonProps): VNode | null {
  const choice = answering.choice(kind);
  if (!choice) return null;
  return (
    <GuardedButton
      look={look}
      keys={look === "primary" || look === "danger" ? CONFIRM_KEYS : undefined}
      disabled={disabled || answering.task.isBusy}
      onPress={() => answering.send(choice, values)}
    >
      {children}
    </GuardedButton>
  );
}

export function BackButton({ onPress }: { onPress(): void }): VNode {
  return (
    <Button keys="Escape" onPress={onPress}>
      Back
    </Button>
  );
}
