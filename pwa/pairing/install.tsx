import "../style/pairing.css";
import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { Button } from "../parts/button.tsx";
import { Problem } from "../parts/panel.tsx";
import { Screen } from "../parts/screen.tsx";
import { useTask } from "../parts/task.ts";

export function Brand(): VNode {
  return (
    <div class="brand">
      <img src="icon.svg" alt="" width="48" height="48" />
      <p class="stack">
        <strong>Sayso</strong>
        <span class="label">Follow and answer your coding agents.</span>
      </p>
    </div>
  );
}

interface Props {
  /** The code of the pairing link that opened the page. */
  code?: string;
  onPairHere(): void;
}

/** On iOS the installed app shares no storage with Safari, so pairing here would spend the code on the wrong one. */
export function InstallFirst({ code, onPairHere }: Props): VNode {
  const task = useTask();
  const [isCopied, setCopied] = useState(false);
  const copy = (text: string): Promise<void> => navigator.clipboard.writeText(text).then(() => setCopied(true));
  return (
    <>
      <Screen
        above={<Brand />}
        title="Install Sayso first"
        lead="On an iPhone or iPad, only an app on the Home Screen gets notifications."
      >
        <ol class="panel install-steps">
          {code && <li>Copy the code below.</li>}
          <li>
            Tap <strong>Share</strong>, then <strong>Add to Home Screen</strong>.
          </li>
          <li>Open Sayso from the Home Screen.</li>
          <li>{code ? "Paste the code there, or scan the QR code again." : "Pair it there."}</li>
        </ol>
        {code && (
          <div class="panel">
            <h2 class="label">Pairing code</h2>
            <p class="code whole">{code}</p>
          </div>
        )}
      </Screen>
      <footer class="footer">
        <Problem text={task.problem && "The code was not copied. Select it above, and copy it from there."} />
        <Button look="quiet" onPress={onPairHere}>
          Use this browser, without notifications
        </Button>
        {code && (
          <Button look="primary" onPress={() => task.run(() => copy(code))}>
            {isCopied ? "Copied" : "Copy code"}
          </Button>
        )}
      </footer>
    </>
  );
}
