import "../style/runs.css";
import "../style/steps.css";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { DeviceLink, GivenOrder } from "../../shared/link/device/link.ts";
import { isTaskWithoutRun, runOf } from "../../shared/link/device/orders.ts";
import type { Message } from "../../shared/order.ts";
import { Enrol } from "../cards/frame.tsx";
import { BackLink } from "../parts/link.tsx";
import { Option } from "../parts/option.tsx";
import { Scroll } from "../parts/panel.tsx";
import { Empty } from "../parts/screen.tsx";
import { dotted, shown } from "../parts/visible.tsx";
import { offlineReason } from "../state/connection.ts";
import { lacksPasskey, pairedLinks } from "../state/desktops.ts";
import { go } from "../state/navigation.ts";
import { startTask } from "../state/outbox.ts";
import { Composer } from "./composer.tsx";
import { NEW_TASK } from "./drafts.ts";
import { OrderBubble } from "./orders.tsx";
import { agentOn, runRoute } from "./status.tsx";

/** The tasks that this device asked for, until each has a run or is dismissed. */
function tasksWithoutRun(link: DeviceLink): GivenOrder[] {
  return link.orders.filter((order) => isTaskWithoutRun(link, order));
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
      <Scroll>
        <header class="heading">
          <BackLink to="runs" />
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
          <fieldset class="field">
            <legend>Folder and agent</legend>
            {offers.map(({ key, link, folder }) => (
              <Option
                key={key}
                group="folder"
                label={`${folder.project}, with ${agentOn(link, folder.agent)}`}
                checked={key === picked?.key}
                onChange={() => pick(key)}
              >
                <span class="label">{dotted(folder.path, `${folder.mode} mode`)}</span>
              </Option>
            ))}
          </fieldset>
        ) : (
          <Empty title="No folders yet">
            You choose at the desk where tasks may start. Run this in your project, with claude, codex or opencode:
            <code class="code">sayso folders add . --agent claude</code>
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
      </Scroll>
      {offers.length > 0 && (
        <div class="composer">
          {picked && lacksPasskey(picked.link) && <Enrol link={picked.link} />}
          {offline && <p class="label caution">{shown(offline)} The task will wait until it is back.</p>}
          <Composer draft={NEW_TASK} verb="Start" onSend={start} />
        </div>
      )}
    </div>
  );
}
