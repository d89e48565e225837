import type { VNode } from "preact";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { dismissSkipped, versionProblem } from "../../shared/link/device/notices.ts";
import { AddressNotices } from "../pairing/address.tsx";
import { Enrol } from "../pairing/enrol.tsx";
import { forget, knownDevices, markDevicesKnown, newDevices, unconfirmedLeave } from "../pairing/links.ts";
import { Button } from "../parts/button.tsx";
import { Link } from "../parts/link.tsx";
import { Notice, Prose } from "../parts/panel.tsx";
import { shown } from "../parts/visible.tsx";
import { ago } from "../state/clock.ts";
import { connectionOf } from "../state/connection.ts";
import { isSuperseded, lacksPasskey, links, reportStoreProblem, storedSignal } from "../state/desktops.ts";
import { store } from "../store/links.ts";
import { LateAnswers } from "./late-answers.tsx";

const known = storedSignal(knownDevices);

function LinkNotices({ link }: { link: DeviceLink }): VNode | null {
  if (isSuperseded(link)) return null;
  const { name, problem } = link.desktop;
  const drop = (): Promise<void> => forget(link.id).catch(reportStoreProblem);
  if (link.status === "removed") {
    return (
      <Notice tone="danger" title={`This device was removed from ${name}`}>
        <p>
          It gets no more cards from there, and answers that were still queued will not be sent. To pair again, run{" "}
          <code>sayso pair</code> at the desk.
        </p>
        <Button onPress={drop}>Dismiss</Button>
      </Notice>
    );
  }
  if (link.status === "welcomed") {
    return (
      <Notice tone="warning" title={`Pairing with ${name} has not finished`}>
        <p>
          It finishes by itself once the desktop replies. If the desk says that pairing failed, discard this and run{" "}
          <code>sayso pair</code> again.
        </p>
        <Button onPress={drop}>Discard</Button>
      </Notice>
    );
  }
  const newcomers = known.value ? newDevices(link, known.value) : [];
  const outdated = versionProblem(link);
  return (
    <>
      {connectionOf(link.id) === "noKeys" && (
        <Notice tone="danger" title={`Pair with ${name} again`}>
          <p>
            One of the two was restored from an old backup, so they no longer share keys and no cards can arrive. Run{" "}
            <code>sayso pair</code> at the desk.
          </p>
          <Link to={{ screen: "pair" }} class="button">
            Pair again
          </Link>
        </Notice>
      )}
      <AddressNotices link={link} />
      {outdated && (
        <Notice tone="warning" title="An update is needed">
          <Prose text={outdated} />
          {link.skipped.some(({ card }) => card === undefined) && (
            <Button onPress={() => dismissSkipped(store, link.id).catch(reportStoreProblem)}>Dismiss</Button>
          )}
        </Notice>
      )}
      {problem && (
        <Notice tone="danger" title={`${name} has a problem`}>
          <Prose text={problem} />
        </Notice>
      )}
      {lacksPasskey(link) && <Enrol link={link} />}
      {newcomers.length > 0 && (
        <Notice tone="warning" title={`Another device was paired with ${name}`}>
          {newcomers.map((device) => (
            <p>
              <bdi>{shown(device.name)}</bdi>, {ago(device.pairedAt)}.
            </p>
          ))}
          <p>
            If that was not you, remove it at the desk with <code>sayso devices remove</code>.
          </p>
          <Button onPress={() => markDevicesKnown(link).catch(reportStoreProblem)}>That was me</Button>
        </Notice>
      )}
    </>
  );
}

/** What a person should know about their desktops, apart from the cards. */
export function Notices(): VNode {
  const left = unconfirmedLeave.value;
  return (
    <>
      <LateAnswers />
      {left && (
        <Notice tone="warning" title={`${left.name} did not confirm`}>
          <p>
            This device has erased its keys. If the desk still lists {shown(left.device)}, remove it there with{" "}
            <code>sayso devices remove</code>.
          </p>
          <Button onPress={() => (unconfirmedLeave.value = undefined)}>Dismiss</Button>
        </Notice>
      )}
      {links.value.map((link) => (
        <LinkNotices key={link.id} link={link} />
      ))}
    </>
  );
}
