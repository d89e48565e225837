import { signal } from "@preact/signals";
import type { ComponentChildren, FunctionComponent, VNode } from "preact";
import { Button } from "./button.tsx";

const Missing = (): VNode => <ReloadNotice>This part of the app did not load. Check the connection.</ReloadNotice>;

export const Loading = (): VNode => <p class="empty loading">Loading…</p>;

/** A component whose code loads when it is first drawn, or when `preload` is called. */
export function lazy<P extends object>(
  load: () => Promise<FunctionComponent<P>>,
): FunctionComponent<P> & { preload(): Promise<unknown> } {
  const loaded = signal<FunctionComponent<P>>();
  let loading: Promise<unknown> | undefined;
  const preload = (): Promise<unknown> =>
    (loading ??= load()
      .catch(() => Missing)
      .then((component) => (loaded.value = component)));
  const Lazy: FunctionComponent<P> = (props) => {
    preload();
    const Loaded = loaded.value;
    return Loaded ? <Loaded {...props} /> : <Loading />;
  };
  return Object.assign(Lazy, { preload });
}

/** A failure of the app itself, which only a reload can fix. */
export function ReloadNotice({ children }: { children: ComponentChildren }): VNode {
  return (
    <div class="panel danger reload-notice" role="alert">
      <p>{children}</p>
      <Button onPress={() => location.reload()}>Reload</Button>
    </div>
  );
}
