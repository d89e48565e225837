const plainScreens = ["inbox", "history", "runs", "newTask", "grants", "settings", "pair"] as const;

/** A screen of the app. It lives in the address's fragment, so any static host can serve the app. */
export type Route =
  | { screen: (typeof plainScreens)[number] }
  | { screen: "card"; link: string; number: number }
  | { screen: "run"; link: string; run: string };

export function toFragment(route: Route): string {
  if (route.screen === "card") return `#/card/${encodeURIComponent(route.link)}/${route.number}`;
  if (route.screen === "run") return `#/runs/${encodeURIComponent(route.link)}/${encodeURIComponent(route.run)}`;
  return `#/${route.screen}`;
}

/** Gives nothing for an address that names no screen, as when the app is opened from its icon. */
export function fromFragment(fragment: string): Route | undefined {
  const [, list, link = "", item = ""] = /^#\/(card|runs)\/([\w-]+)\/(.+)$/.exec(fragment) ?? [];
  if (list === "card" && /^\d+$/.test(item)) return { screen: "card", link, number: Number(item) };
  // Unlike decodeURIComponent, this does not throw on an address that was cut short.
  if (list === "runs") return { screen: "run", link, run: new URLSearchParams(`run=${item}`).get("run") ?? "" };
  const screen = plainScreens.find((name) => fragment === `#/${name}`);
  return screen && { screen };
}
