import type { ComponentChildren, VNode } from "preact";
import { Button } from "./button.tsx";

/** A failure of the app itself, which only a reload can fix. */
export function Breakdown({ children }: { children: ComponentChildren }): VNode {
  return (
    <div class="panel danger breakdown" role="alert">
      <p>{children}</p>
      <Button onPress={() => location.reload()}>Reload</Button>
    </div>
  );
}
