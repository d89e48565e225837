/** Something in the store has changed: a link with its cards, or a value. */
export type Change = { link: string } | { value: string };

const listeners = new Set<(change: Change) => void>();
const channel = new BroadcastChannel("sayso");

function tell(change: Change): void {
  for (const listener of listeners) listener(change);
}

channel.onmessage = ({ data }: MessageEvent<Change>) => tell(data);

/** Listens for changes made here, in other tabs and in the service worker. */
export function onChange(listener: (change: Change) => void): void {
  listeners.add(listener);
}

export function announce(change: Change): void {
  channel.postMessage(change);
  tell(change);
}
