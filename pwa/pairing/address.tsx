import { signal } from "@preact/signals";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { versionProblem } from "../../shared/link/device/notices.ts";
import { followMove, isMoveCode, isQuickTunnel } from "../../shared/link/move.ts";
import { Button } from "../parts/button.tsx";
import { lazy } from "../parts/lazy.tsx";
import { Notice, Problem } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { now } from "../state/clock.ts";
import { connectionOf } from "../state/connection.ts";
import { refresh, reportStoreProblem, storedSignal } from "../state/desktops.ts";
import { readLinks, store } from "../store/links.ts";
import { storedValue } from "../store/values.ts";

const Scanner = lazy(async () => (await import("./scanner.tsx")).Scanner);

/** The address at which the "no updates" notice was dismissed. It comes back at the next permanent address. */
const dismissedAt = storedValue("noUpdatesDismissedAt", "");
const dismissed = storedSignal(dismissedAt);

/** Every quick tunnel counts as the same address. */
const addressKey = (app: string): string => (isQuickTunnel(app) ? "a quick tunnel" : app);

/** Follows a scanned or pasted move code. It is sealed for one link, so each is tried. */
async function followCode(text: string): Promise<void> {
  if (!isMoveCode(text)) throw new Error("That is not a new address. At the desk, run: sayso devices address");
  const results = await Promise.all((await readLinks()).map(({ id }) => followMove(store, id, text)));
  if (results.includes("followed")) return refresh();
  const cause = results.includes("old")
    ? "That code is out of date."
    : "That code is for another device, or incomplete.";
  throw new Error(`${cause} At the desk, run: sayso devices address`);
}

function ClaimCountdown({ claimBy }: { claimBy: number }): VNode {
  const minutes = Math.ceil((claimBy - now()) / 60_000);
  if (minutes > 0) {
    return (
      <Notice tone="warning" title={`Claim this address within ${minutes} min`}>
        <p>
          It is temporary. To keep it, run <code>sayso deploy --claim</code> at the desk and open the link. Otherwise it
          is deleted, and this device is removed.
        </p>
      </Notice>
    );
  }
  return (
    <Notice tone="warning" title="The time to claim this address is up">
      <p>
        If you claimed it, this notice goes away by itself. If not, delete this app, and run{" "}
        <code>sayso start --guide</code> at the desk.
      </p>
    </Notice>
  );
}

/** The link whose new address is being entered. It is global, so rotating the screen does not close the form. */
const entering = signal<string>();

function NewAddress({ link: { id, desktop } }: { link: DeviceLink }): VNode {
  const isOpen = entering.value === id;
  const [text, setText] = useState("");
  const task = useTask();
  const setOpen = (open: boolean): void => {
    entering.value = open ? id : undefined;
    task.setProblem(undefined);
  };
  const follow = (code: string): Promise<void> => task.run(() => followCode(code).then(() => setOpen(false)));
  return (
    <Notice title={`${desktop.name} may have a new address`}>
      <p>
        If so, this app switches to it when the next notification arrives. To switch now, run{" "}
        <code>sayso devices address</code> at the desk.
      </p>
      {isOpen && !task.isBusy && !task.problem && <Scanner onRead={follow} onFail={task.setProblem} />}
      {isOpen && <TextField label="Or paste the code" type="code" value={text} onChange={setText} />}
      <Problem text={task.problem} />
      {isOpen && text ? (
        <Button onPress={() => follow(text)}>Use this address</Button>
      ) : (
        <Button onPress={() => setOpen(!isOpen)}>{isOpen ? "Cancel" : "Scan new address"}</Button>
      )}
    </Notice>
  );
}

function NoUpdates({ link, app }: { link: DeviceLink; app: string }): VNode | null {
  const isOutdated = versionProblem(link) !== undefined;
  if (!isOutdated && (dismissed.value === undefined || dismissed.value === addressKey(app))) return null;
  const dismiss = (): Promise<unknown> => dismissedAt.update(() => addressKey(app)).catch(reportStoreProblem);
  return (
    <Notice tone={isOutdated ? "warning" : undefined} title="This app can no longer be updated">
      <p>
        It has followed {shown(link.desktop.name)} to a new address, but the address that it was installed from is gone.
      </p>
      <p>
        To move, run{" "}
        {isQuickTunnel(app) && (
          <>
            <code>sayso deploy</code> for an address that lasts, and then{" "}
          </>
        )}
        <code>sayso pair</code> at the desk. Install the app from that link, and delete this one.
      </p>
      {!isOutdated && <Button onPress={dismiss}>Dismiss</Button>}
    </Notice>
  );
}

/** What a person should know about the address of a desktop, and of this app. */
export function AddressNotices({ link }: { link: DeviceLink }): VNode {
  const { desktop, address, move } = link;
  // A relay that does not serve this app can move without it.
  const isAppElsewhere = new URL(address.relay).origin !== location.origin;
  const isAppAddressGone = move && isQuickTunnel(location.href) && new URL(move.app).origin !== location.origin;
  const connection = connectionOf(link.id);
  const isEntering = entering.value === link.id && connection === "connecting";
  const mayHaveMoved = isEntering || (connection === "noRelay" && (isQuickTunnel(address.relay) || isAppElsewhere));
  return (
    <>
      {desktop.claimBy !== undefined && <ClaimCountdown claimBy={desktop.claimBy} />}
      {mayHaveMoved && <NewAddress link={link} />}
      {isAppAddressGone && <NoUpdates link={link} app={move.app} />}
    </>
  );
}
