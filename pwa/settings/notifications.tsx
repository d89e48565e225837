import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { PushHealth } from "../../shared/device.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { Button } from "../parts/button.tsx";
import { Option } from "../parts/option.tsx";
import { Notice, Problem, Prose } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { shown } from "../parts/visible.tsx";
import { hasButtons, type PushState, pushState, turnOff, turnOn } from "../push/notifications.ts";
import { type PushSettings, pushSettings } from "../push/subscription.ts";
import { ago } from "../state/clock.ts";
import { offlineReason } from "../state/connection.ts";
import { pairedLinks, reportStoreProblem, storedSignal } from "../state/desktops.ts";
import { askDesktop } from "../state/sessions.ts";
import { storedValue } from "../store/values.ts";
import { QuietSettings, Snoozed } from "./quiet.tsx";

const offerDeclined = storedValue("offerDeclined", false);
const isDeclined = storedSignal(offerDeclined);
const settings = storedSignal(pushSettings);
const state = signal<PushState>();

const unavailable: Partial<Record<PushState, string>> = {
  unsupported: "This browser has no push notifications. Cards arrive while the app is open.",
  install: "On an iPhone or iPad, only an app on the Home Screen gets notifications. Add Sayso there, and pair it.",
  blocked: "Notifications are blocked for Sayso. Allow them in this device's settings, then come back.",
};

const deliveryProblems: Partial<Record<PushHealth["state"], string>> = {
  gone: "The push service has dropped this device. Sayso is subscribing again.",
  silent: "The push service accepts notifications, but they do not arrive here. Sayso is subscribing again.",
  failing: "The push service refuses this desktop's notifications.",
};

async function readState(): Promise<void> {
  state.value = await pushState();
}

/** The permission can change in the device's settings, while the app is out of sight. */
function usePushState(): PushState | undefined {
  useEffect(() => {
    readState();
    document.addEventListener("visibilitychange", readState);
    return () => document.removeEventListener("visibilitychange", readState);
  }, []);
  return state.value;
}

const settingWords: Record<keyof PushSettings, [label: string, description: string]> = {
  hideDetails: ["Hide details", "Notifications say only that something is waiting."],
  allowFromNotification: [
    "Allow from a notification",
    "Allow short requests that have no warning, and reply to finished runs, without opening Sayso. Anyone who holds this device can do both, even while it is locked.",
  ],
};

function Setting({ name }: { name: keyof PushSettings }): VNode {
  const [label, description] = settingWords[name];
  return (
    <Option
      label={label}
      description={description}
      checked={settings.value?.[name] ?? false}
      onChange={(on) => pushSettings.update((before) => ({ ...before, [name]: on })).catch(reportStoreProblem)}
    />
  );
}

function DeliveryProblem({ link }: { link: DeviceLink }): VNode | null {
  const { desktop } = link;
  const problem = deliveryProblems[desktop.push.state];
  if (!problem) return null;
  return (
    <Notice tone="warning" title={`Notifications from ${link.desktop.name} are not arriving`}>
      <p>{problem}</p>
      <Prose text={desktop.push.problem} />
    </Notice>
  );
}

function Health({ link }: { link: DeviceLink }): VNode {
  const { arrivedAt } = link.desktop.push;
  const task = useTask();
  const [hasArrived, setArrived] = useState(false);
  const test = async (): Promise<void> => {
    setArrived(false);
    const offline = offlineReason(link);
    if (offline) throw new Error(`No test was sent. ${offline}`);
    const { arrived, problem = "" } = await askDesktop(link.id, { type: "testPush" });
    if (!arrived) throw new Error(`The test did not arrive. ${problem}`);
    setArrived(true);
  };
  const lastArrival = arrivedAt ? `The last one arrived ${ago(arrivedAt)}.` : "None has arrived yet.";
  const status = task.isBusy ? "Waiting for the test…" : hasArrived ? "The test arrived." : lastArrival;
  return (
    <div class="panel">
      <h3>From {shown(link.desktop.name)}</h3>
      {!task.problem && (
        <p class="label" role="status">
          {status}
        </p>
      )}
      <Problem text={task.problem} />
      <Button disabled={task.isBusy} onPress={() => task.run(test)}>
        Send a test
      </Button>
    </div>
  );
}

/** A view-only device cannot allow anything, and a notification's button cannot ask for a passkey. */
function AllowSetting(): VNode | null {
  const canAllow = pairedLinks.value.some(({ desktop }) => desktop.may !== "view" && !desktop.passkey);
  return hasButtons && canAllow ? <Setting name="allowFromNotification" /> : null;
}

function Switch({ isOn }: { isOn: boolean }): VNode {
  const task = useTask();
  const flip = (): Promise<void> => (isOn ? turnOff() : turnOn()).finally(readState);
  return (
    <>
      <Problem text={task.problem} />
      <Button look={isOn ? undefined : "primary"} disabled={task.isBusy} onPress={() => task.run(flip)}>
        {isOn ? "Turn off notifications" : "Turn on notifications"}
      </Button>
    </>
  );
}

const allDeliveryProblems = (): VNode[] =>
  pairedLinks.value.map((link) => <DeliveryProblem key={link.id} link={link} />);

/** In the inbox: the offer to turn notifications on or, once they are on, a snooze and any delivery problem. */
export function NotificationOffer(): VNode | null {
  const current = usePushState();
  if (current === "on")
    return (
      <>
        <Snoozed />
        {allDeliveryProblems()}
      </>
    );
  if (current !== "off" || isDeclined.value !== false) return null;
  return (
    <Notice title="Know when an agent is waiting">
      <p class="label">Without notifications, you see a card only while Sayso is open.</p>
      <AllowSetting />
      <Switch isOn={false} />
      <Button look="quiet" onPress={() => offerDeclined.update(() => true).catch(reportStoreProblem)}>
        Not now
      </Button>
    </Notice>
  );
}

export function NotificationSettings(): VNode | null {
  const current = usePushState();
  if (!current) return null;
  const isOn = current === "on";
  return (
    <>
      <div class="panel">
        <p>{unavailable[current] ?? (isOn ? "Notifications are on." : "Notifications are off.")}</p>
        {!unavailable[current] && <Switch isOn={isOn} />}
      </div>
      {isOn && (
        <>
          {allDeliveryProblems()}
          <Setting name="hideDetails" />
          <AllowSetting />
          {pairedLinks.value.map((link) => (
            <Health key={link.id} link={link} />
          ))}
          <QuietSettings />
        </>
      )}
    </>
  );
}
