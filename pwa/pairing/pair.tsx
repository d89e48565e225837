import type { VNode } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { DeviceLink } from "../../shared/link/device/link.ts";
import { invitationCode, readInvitation } from "../../shared/link/pairing/code.ts";
import { messageOf } from "../../shared/text.ts";
import { Notices } from "../inbox/notices.tsx";
import { Button } from "../parts/button.tsx";
import { lazy } from "../parts/lazy.tsx";
import { Problem } from "../parts/panel.tsx";
import { Screen } from "../parts/screen.tsx";
import { useTask } from "../parts/task.ts";
import { TextField } from "../parts/text-field.tsx";
import { shown } from "../parts/visible.tsx";
import { isInstalled, isIos } from "../platform.ts";
import { lacksPasskey, linkOf, pairedLinks } from "../state/desktops.ts";
import { useUnsaved } from "../state/drafts.ts";
import { go, inbox, invitation } from "../state/navigation.ts";
import { visit } from "../state/open-card.ts";
import { AlreadyPaired, existingPairings, linkMadeBy } from "./already-paired.tsx";
import { type Digits, guessedName, pair } from "./attempt.ts";
import { Enrol } from "./enrol.tsx";
import { Brand, InstallFirst } from "./install.tsx";

/** A key in sessionStorage, by which a reloaded page knows that it has interrupted a pairing. */
const IN_PROGRESS_KEY = "pairing";
const INTERRUPTED = "Pairing was cancelled, and that code is used up. For a new one, run at the desk: sayso pair";

const Scanner = lazy(async () => (await import("./scanner.tsx")).Scanner);

/** The code in a pairing link. A link that cannot be read is left as it is, so that Pair can say what is wrong. */
function codeOf(link: string | undefined): string {
  try {
    return link ? invitationCode(readInvitation(link)) : "";
  } catch {
    return link ?? "";
  }
}

async function readClipboard(): Promise<string> {
  return navigator.clipboard.readText().catch(() => {
    throw new Error("The browser did not let Sayso read the clipboard. Paste into the code's field, or type the code.");
  });
}

function DigitsScreen({ digits, desktop, onCancel }: Digits & { onCancel(): void }): VNode {
  return (
    <>
      <Screen title="Type this at the desk" lead={<>It proves to {shown(desktop)} that this device is yours.</>}>
        <div class="panel digits">
          <label for="digits" class="label">
            Confirmation code
          </label>
          <output id="digits">
            <span>{digits.slice(0, 3)}</span>
            <span>{digits.slice(3)}</span>
          </output>
          <p class="label">Waiting for the desktop…</p>
        </div>
      </Screen>
      <footer class="footer">
        <Button onPress={onCancel}>Cancel</Button>
      </footer>
    </>
  );
}

function PasskeyStep({ link }: { link: DeviceLink }): VNode | null {
  const isDone = !lacksPasskey(link);
  useLayoutEffect(() => {
    if (isDone) go(inbox);
  }, [isDone]);
  if (isDone) return null;
  return (
    <Screen title="One more step">
      <Enrol link={link} />
    </Screen>
  );
}

export function PairScreen(): VNode {
  const opened = invitation.value;
  const [text, setText] = useState(() => codeOf(opened));
  const [name, setName] = useState(pairedLinks.peek()[0]?.desktop.device ?? guessedName);
  const [mayPairHere, setMayPairHere] = useState(!isIos || isInstalled || pairedLinks.peek().length > 0);
  const [isScanning, setScanning] = useState(false);
  const [digits, setDigits] = useState<Digits>();
  const [paired, setPaired] = useState<string>();
  const pairedLink = paired ? linkOf(paired) : undefined;
  const attempt = useRef<AbortController | undefined>(undefined);
  const task = useTask();
  useUnsaved();
  useEffect(() => {
    const abort = (event?: Event): void => attempt.current?.abort(event?.type);
    addEventListener("pagehide", abort);
    if (sessionStorage.getItem(IN_PROGRESS_KEY) && !opened) task.setProblem(INTERRUPTED);
    sessionStorage.removeItem(IN_PROGRESS_KEY);
    return () => {
      removeEventListener("pagehide", abort);
      abort();
    };
  }, []);
  useEffect(() => {
    if (opened) setText(codeOf(opened));
  }, [opened]);

  const start = (): Promise<void> =>
    task.run(async () => {
      if (!text.trim()) throw new Error("Scan, paste or type the code first. To get one, run at the desk: sayso pair");
      attempt.current = new AbortController();
      const { signal } = attempt.current;
      // The secret leaves the address bar and the history here.
      invitation.value = undefined;
      go({ screen: "pair" });
      sessionStorage.setItem(IN_PROGRESS_KEY, "true");
      try {
        setPaired(await pair(text, name, setDigits, signal));
      } catch (error) {
        if (signal.aborted) setText("");
        throw new Error(signal.aborted ? INTERRUPTED : [...existingPairings(), messageOf(error)].join(" "));
      } finally {
        if (signal.reason !== "pagehide") sessionStorage.removeItem(IN_PROGRESS_KEY);
        setDigits(undefined);
      }
    });
  const onScanned = (link: string): void => {
    setScanning(false);
    task.run(async () => setText(invitationCode(readInvitation(link))));
  };
  const onCameraFailed = (problem: string): void => {
    setScanning(false);
    task.setProblem(problem);
  };

  if (pairedLink?.status === "paired") return <PasskeyStep link={pairedLink} />;
  const earlier = !task.isBusy && linkMadeBy(text);
  if (earlier) return <AlreadyPaired link={earlier} />;
  if (!mayPairHere) return <InstallFirst code={text} onPairHere={() => setMayPairHere(true)} />;
  if (digits) return <DigitsScreen {...digits} onCancel={() => attempt.current?.abort()} />;
  const lead = text ? (
    "Pair only with a desktop of your own. Next, you type six digits there."
  ) : (
    <>
      At the desk, run <code>sayso pair</code>. Then scan its QR code, or enter its code here.
    </>
  );
  return (
    <>
      <Screen title="Pair with a desktop" lead={lead} above={<Brand />}>
        {pairedLinks.value.length === 0 && <Notices />}
        {isScanning && <Scanner onRead={onScanned} onFail={onCameraFailed} />}
        {!opened && (
          <div class="buttons">
            <Button onPress={() => setScanning(!isScanning)}>{isScanning ? "Close camera" : "Scan QR code"}</Button>
            {"readText" in (navigator.clipboard ?? {}) && (
              <Button onPress={() => task.run(async () => setText(await readClipboard()))}>Paste</Button>
            )}
          </div>
        )}
        <TextField label="Pairing code or link" type="code" value={text} onChange={setText} />
        <TextField label="This device's name" value={name} onChange={setName} />
      </Screen>
      <footer class="footer">
        <Problem text={task.problem} />
        <div class="buttons">
          {pairedLinks.value.length > 0 && <Button onPress={() => visit(inbox)}>Back</Button>}
          <Button look="primary" keys="Enter" disabled={task.isBusy} onPress={start}>
            {task.isBusy ? "Reaching the desktop…" : "Pair"}
          </Button>
        </div>
      </footer>
    </>
  );
}
