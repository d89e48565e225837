import "../style/runs.css";
import "../style/steps.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DeviceLink, GivenOrder } from "../../shared/link/device/link.ts";
import { isTaskWithoutRun, runOf } from "../../shared/link/device/orders.ts";
import type { FolderOffer, Message } from "../../shared/order.ts";
import { Option } from "../parts/option.tsx";
import { Empty } from "../parts/screen.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { offlineReason } from "../state/connection.ts";
import { lacksPasskey, pairedLinks } from "../state/desktops.ts";
import { go } from "../state/navigation.ts";
import { startTask } from "../state/outbox.ts";
import { Composer } from "./composer.tsx";
import { NEW_TASK } from "./drafts.ts";
import { Enrol } from "./footer.tsx";
import { OrderBubble } from "./orders.tsx";
import { BackToRuns } from "./run.tsx";
import { runRoute } from "./status.tsx";

interface Offered {
  key: string;
  link: DeviceLink;
  folder: FolderOffer;
}

/** The tasks that this device asked for, until each has a run or is dismissed. */
function tasksWithoutRun(link: DeviceLink): GivenOrder[] {
  return link.orders.filter((order) => isTaskWithoutRun(link, order));
}

function Folders({
  offers,
  picked,
  onPick,
}: {
  offers: Offered[];
  picked?: Offered;
  onPick(key: string): void;
}): VNode {
  return (
    <fieldset class="field">
      <legend>Folder</legend>
      {offers.map(({ key, link, folder }) => (
        <Option
          key={key}
          group="folder"
          label={folder.project}
          checked={key === picked?.key}
          onChange={() => onPick(key)}
        >
          <span class="label">
            {dotted(
              folder.path,
              pairedLinks.value.length > 1 ? `${folder.agent} on ${link.desktop.name}` : folder.agent,
              `${folder.mode} mode`,
            )}
          </span>
        </Option>
      ))}
    </fieldset>
  );
}

export function NewTask(): VNode {
  const links = pairedLinks.value;
  const offers = links.flatMap((link) =>
    (link.desktop.folders ?? []).map((folder) => ({ key: `${link.id}/${folder.id}`, link, folder })),
  );
  const [pickedKey, pick] = useState<string>();
  const [wantsWorktree, setWorktree] = useState(false);
  const [startedId, setStartedId] = useState<string>();
  // If the picked offer is withdrawn, the task must not go to whichever is left.
  const picked = offers.find(({ key }) => (pickedKey ? key === pickedKey : offers.length === 1));
  const offline = picked && offlineReason(picked.link);

  const [started] = links.flatMap((link) => {
    const order = link.orders.find(({ id }) => id === startedId);
    const run = order && runOf(link, order);
    return run ? [runRoute(link, run)] : [];
  });
  useEffect(() => started && go(started), [started]);

  const start = async (message: Message): Promise<string> => {
    if (!picked) throw new Error("Pick a folder first.");
    const { link, folder } = picked;
    const id = await startTask(link.id, folder.id, wantsWorktree && folder.isRepository, message);
    setStartedId(id);
    return id;
  };
  const tasks = links.flatMap((link) => tasksWithoutRun(link).map((order) => ({ link, order })));
  return (
    <div class="run-screen">
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it */}
      <div class="scroll" tabIndex={0}>
        <header class="heading">
          <BackToRuns />
          <h1>New task</h1>
        </header>
        {tasks.length > 0 && (
          <div class="steps">
            {tasks.map(({ link, order }) => (
              <OrderBubble key={order.id} link={link} order={order} draft={NEW_TASK} />
            ))}
          </div>
        )}
        {offers.length > 0 ? (
          <Folders offers={offers} picked={picked} onPick={pick} />
        ) : (
          <Empty title="No folder is offered">
            A device can start a task only where the desk allows it. In the project's folder, run:
            <code class="code">sayso folders add .</code>
          </Empty>
        )}
        {picked?.folder.isRepository && (
          <Option
            label="In a new worktree"
            description="The task gets a branch and a folder of its own, so its edits stay apart from yours."
            checked={wantsWorktree}
            onChange={setWorktree}
          />
        )}
      </div>
      {offers.length > 0 && (
        <div class="composer">
          {picked && lacksPasskey(picked.link) && <Enrol link={picked.link} />}
          {offline && <p class="label caution">{shown(offline)} The task would start when it is back.</p>}
          <Composer draft={NEW_TASK} verb="Start" onSend={start} />
        </div>
      )}
    </div>
  );
}
