import type { VNode } from "preact";
import { queueNote } from "../../shared/link/device/exchange.ts";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { Button } from "../parts/button.tsx";
import { Notice, Problem } from "../parts/panel.tsx";
import { useTask } from "../parts/task.ts";
import { store } from "../store/links.ts";
import { createPasskey } from "./passkey.ts";

export function Enrol({ link }: { link: DeviceLink }): VNode {
  const task = useTask();
  const isSent = link.notes.some(({ type }) => type === "enrol");
  const enrol = async (): Promise<void> =>
    queueNote(store, link.id, { type: "enrol", enrolment: await createPasskey(link) });
  return (
    <Notice tone="warning" title={`${link.desktop.name} asks for a passkey`}>
      <p>
        Every answer except a plain Deny will need your face, fingerprint or PIN, so nobody else can allow anything with
        this device.
      </p>
      <Problem text={task.problem} />
      <Button look="primary" disabled={isSent || task.isBusy} onPress={() => task.run(enrol)}>
        {isSent ? "Waiting for the desktop…" : "Create passkey"}
      </Button>
    </Notice>
  );
}
