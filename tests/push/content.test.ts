import { expect, test } from "vitest";
import { forCard, forCards, forLate, forQueued, forSettled, forTest, forUnanswered } from "../../pwa/worker/content.ts";
import { forReply, forTurn, forTurns } from "../../pwa/worker/run-content.ts";
import { headlineOf } from "../../shared/link/push.ts";
import { hasHidden } from "../../shared/text.ts";
import { commandCard } from "./cards.ts";

function recipient({ desktop, settings, history = [] } = {}) {
  return {
    link: {
      id: "link",
      syncState: { open: [[1, 5]] },
      outbox: [],
      answered: [],
      history,
      desktop: { name: "studio", may: "always", ...desktop },
    },
    settings: { hideDetails: false, allowFromNotification: true, ...settings },
    desktop: desktop?.name ?? "studio",
    hasOtherDesktops: true,
  };
}

const word = (card, changes, reason = "new") => forCard(recipient(changes), { reason }, headlineOf(card), card);
const command = (text, changes) => commandCard(1, changes, text);
const fetchOf = (url, given = []) =>
  command("Fetch", { body: { kind: "tool", tool: "WebFetch", url, arguments: given } });

test("a notification names the project, the branch, the desktop and the request", () => {
  expect(word(command("npm test"))).toMatchObject({
    title: "shop · main · studio",
    body: "npm test\nin ~/shop",
    buttons: ["deny", "allow"],
  });
  expect(word(fetchOf("https://example.org/a"))).toMatchObject({
    body: "WebFetch\nhttps://example.org/a",
    buttons: ["deny", "allow"],
  });
  expect(word(command("npm test"), {}, "reminder").title).toBe("Still waiting · shop · main · studio");
});

test("a notification leads with its run's title, and a committed script leaves it its Allow", () => {
  const run = { ...command("").run, title: "Fix the cart" };
  expect(word(command("npm test", { run, consequences: [{ script: "vitest" }] }))).toMatchObject({
    title: "Fix the cart · shop · main · studio",
    buttons: ["deny", "allow"],
  });
});

const ended = { id: "run", turn: 1, mode: "default", takesReply: true };
const finished = { title: "Fix the cart", place: "shop", line: "Finished: All done", flags: "", run: ended };

test.each([
  ["takes one", {}, ended, ["reply"]],
  ["is not turned on", { settings: { allowFromNotification: false } }, ended, []],
  ["hides its details", { settings: { hideDetails: true } }, ended, []],
  ["needs a passkey", { desktop: { passkey: {} } }, ended, []],
  ["may only view", { desktop: { may: "view" } }, ended, []],
  ["takes no message", {}, { ...ended, takesReply: false }, []],
])("a finished run's Reply, where the device or run %s", (_, changes, turn, buttons) => {
  expect(forTurn(recipient(changes), finished, turn).buttons).toEqual(buttons);
});

test("Hide details keeps a run's title, its words and a reply out of notifications", () => {
  const hiding = recipient({ settings: { hideDetails: true } });
  const all = [
    forTurn(hiding, finished, ended),
    forTurns(hiding, [finished], 2),
    forCards(hiding, [finished]),
    ...["sending", "queued", "refused"].map((state) =>
      forReply(hiding, ended, { state, text: "cart", reason: "shop" }),
    ),
  ];
  expect(all.map(({ title, body }) => title + body).join()).not.toMatch(/cart|shop|done|studio/);
});

test.each([
  ["is not turned on", command("ls"), { settings: { allowFromNotification: false } }],
  ["hides its details", command("ls"), { settings: { hideDetails: true } }],
  ["needs a passkey", command("ls"), { desktop: { passkey: {} } }],
  ["is flagged", command("ls", { flags: [{ label: "Runs as root" }] })],
  ["would commit files", command("git commit", { consequences: [{ title: "Would commit 1 file", files: [] }] })],
  ["runs a changed script", command("npm test", { consequences: [{ script: "vitest", uncommitted: true }] })],
  ["runs a flagged script", command("npm test", { consequences: [{ script: "sudo x", warnings: [{}] }] })],
  ["leaves the sandbox", command("ls", { leavesSandbox: true })],
  ["replaces a card that changed", command("ls", { renewed: "The folder changed." })],
  ["is for the desk alone", command("ls", { choices: [{ id: "deny", kind: "deny" }] })],
  ["would be cut", command(`echo ${"a".repeat(70)}`)],
  ["has a second line", command("ls\nreboot")],
  ["has a run of spaces", command("ls      x")],
  ["has a hidden character", command("ls \u202egnp.exe")],
  ["has wide characters", command("echo ﷽﷽﷽ x")],
  [
    "has arguments that would not show",
    command("ls", {
      body: { kind: "command", command: "ls", folder: "~", arguments: [{ name: "env", value: "A=1" }] },
    }),
  ],
  ["has more than two lines to show", fetchOf("https://example.org", [{ name: "prompt", value: "Read it" }])],
  ["is an edit", command("a.ts", { body: { kind: "edit", files: [], arguments: [] } })],
])("there is no Allow where the request %s", (_why, card, changes = {}) => {
  expect(word(card, changes).buttons).toEqual(["deny"]);
});

test("there is no Allow on a summary, and no button for a device that may only view", () => {
  const headline = headlineOf(command("ls"));
  expect(forCard(recipient(), { reason: "new" }, headline).buttons).toEqual(["deny"]);
  expect(forCard(recipient({ desktop: { may: "view" } }), { reason: "new" }, headline).buttons).toEqual([]);
});

function everyWording(text, settings) {
  const card = command(text, { run: { project: text, branch: text }, flags: [{ label: text }] });
  const outcome = { number: 1, line: text, action: "allowed", by: "device", device: { link: "other", name: text } };
  const whom = recipient({ desktop: { name: text }, settings, history: [outcome] });
  const headline = headlineOf(card);
  const all = [
    forCard(whom, { reason: "new" }, headline, card),
    forCards(whom, [headline]),
    forSettled(whom, 1),
    forTest(whom),
  ];
  return all.map(({ title, body }) => `${title} ${body}`);
}

test("markup, escapes and bidi characters stay visible text in every notification", () => {
  for (const shown of everyWording("<b>\u001b[2J\u202e\u200b")) {
    expect(hasHidden(shown)).toBe(false);
    expect(shown).toContain("<b>‹U+001B›[2J‹U+202E›‹U+200B›");
  }
});

test("with details hidden, no notification names anything", () => {
  expect(everyWording("private", { hideDetails: true }).join()).not.toContain("private");
});

const denial = { card: 1, choice: "deny", line: "make deploy" };
const allowedAtDesk = { number: 1, line: "make deploy", by: "desk", action: "allowed" };

test("an answer with no outcome says which it was, and which end is missing", () => {
  expect(forQueued(recipient(), 1, denial)).toMatchObject({
    title: "Not sent yet · studio",
    body: "Your Deny is queued on this device. The relay cannot be reached.\nmake deploy",
  });
  expect(forQueued(recipient(), 1, { ...denial, sent: true })).toMatchObject({
    title: "Sent · studio",
    body: "Your Deny is at the relay, and studio has not taken it yet.\nmake deploy",
  });
});

test("an answer to a card that was replaced is not called late", () => {
  const outcome = { ...allowedAtDesk, action: "replaced", by: "run" };
  expect(forLate(recipient(), { ...denial, outcome }).title).toBe("Your Deny was not applied · studio");
});

test("with details hidden, what became of an answer names neither the request nor the desktop", () => {
  const hiding = recipient({ settings: { hideDetails: true } });
  for (const { title, body } of [
    forQueued(hiding, 1, { ...denial, sent: true }),
    forLate(hiding, { ...denial, outcome: allowedAtDesk }),
    forUnanswered(hiding, 1, "make deploy has changed"),
  ]) {
    expect(`${title} ${body}`).not.toMatch(/deploy|studio/);
  }
});
