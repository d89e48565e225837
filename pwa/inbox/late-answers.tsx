import type { VNode } from "preact";
import { choiceNames } from "../../shared/choice-names.ts";
import type { DeviceLink, LateAnswer } from "../../shared/link/device/link.ts";
import { dismissLateAnswer } from "../../shared/link/device/notices.ts";
import { describeOutcome, whyNotApplied } from "../../shared/outcome.ts";
import { GuardedButton } from "../parts/button.tsx";
import { Notice, Prose } from "../parts/panel.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { pairedLinks, reportStoreProblem } from "../state/desktops.ts";
import { store } from "../store/links.ts";

function LateAnswerNotice({ link, late }: { link: DeviceLink; late: LateAnswer }): VNode {
  const { card, line, choice, outcome } = late;
  const isYes = choice === "allow" || choice === "grant" || choice === "approve";
  const wentAhead = !isYes && (outcome.action === "allowed" || outcome.action === "approved");
  return (
    <Notice tone={wentAhead ? "danger" : "warning"} title={`Your “${choiceNames[choice]}” ${whyNotApplied(outcome)}`}>
      <p class="code">{shown(line)}</p>
      <p>{dotted(describeOutcome(outcome, link.id))}</p>
      <p class="label">{dotted(outcome.project, link.desktop.name)}</p>
      <Prose text={outcome.reason} />
      <GuardedButton onPress={() => dismissLateAnswer(store, link.id, card).catch(reportStoreProblem)}>
        Got it
      </GuardedButton>
    </Notice>
  );
}

/** This device's answers that did not take effect. Each stays until the person dismisses it. */
export function LateAnswers(): VNode {
  return (
    <>
      {pairedLinks.value.flatMap((link) =>
        link.lateAnswers.map((late) => <LateAnswerNotice key={`${link.id}/${late.card}`} link={link} late={late} />),
      )}
    </>
  );
}
