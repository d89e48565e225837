import type { VNode } from "preact";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { readInvitation } from "../../shared/link/pairing/code.ts";
import { Button } from "../parts/button.tsx";
import { Screen } from "../parts/screen.tsx";
import { shown } from "../parts/visible.tsx";
import { pairedLinks, storedSignal } from "../state/desktops.ts";
import { go, inbox, invitation } from "../state/navigation.ts";
import { Brand } from "./install.tsx";
import { codeTag, usedCodes } from "./links.ts";

const used = storedSignal(usedCodes);

/** The pairing that this code made on this device, if it did. */
export function linkMadeBy(code: string): DeviceLink | undefined {
  try {
    const tag = codeTag(readInvitation(code).secret);
    return pairedLinks.value.find(({ id }) => used.value?.[id] === tag);
  } catch {
    return undefined;
  }
}

/** A code that fails is often an old one, for a desktop that this device has paired with since. */
export function existingPairings(): string[] {
  const names = pairedLinks.value.map((link) => link.desktop.name);
  return names.length > 0 ? [`This device is already paired with ${names.join(" and ")}.`] : [];
}

export function AlreadyPaired({ link }: { link: DeviceLink }): VNode {
  const leave = (): void => {
    invitation.value = undefined;
    go(inbox);
  };
  return (
    <>
      <Screen title="Already paired" above={<Brand />}>
        <p class="panel">This device has used that code, and is paired with {shown(link.desktop.name)}.</p>
      </Screen>
      <footer class="footer">
        <Button look="primary" onPress={leave}>
          Open the inbox
        </Button>
      </footer>
    </>
  );
}
