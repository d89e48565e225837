import { signal } from "@preact/signals";
import { useLayoutEffect } from "preact/hooks";

/** How many things on the screen a reload would lose. */
export const unsavedCount = signal(0);

/** While `active`, no update reloads the page. */
export function useUnsaved(active = true): void {
  useLayoutEffect(() => {
    if (!active) return;
    unsavedCount.value++;
    return () => {
      unsavedCount.value--;
    };
  }, [active]);
}
