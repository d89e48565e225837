import { join } from "node:path";
import * as requests from "../../app/requests.ts";
import { withdraw } from "../../push/subscriber.ts";
import { sourceLines } from "../load.ts";
import { timed } from "../samples.ts";
import { yesToAll } from "./commands.ts";

/** The bytes that one of `sourceLines` takes in a card, near enough. */
const LINE_BYTES = 53;

/** From the request to the agent having the phone's answer. A notice takes no answer, so it ends at the phone. */
const roundTrip =
  (kind, requestFor, choice, values = () => ({})) =>
  async ({ desktop, phone, card, sandbox, size }) => {
    const [request, run] = [requestFor(sandbox, size), desktop.run()];
    let asking;
    let arrived;
    const ms = await timed(async () => {
      asking = desktop.ask(request, run);
      arrived = await card(kind, (each) => each.run.id === run.id);
      if (!choice) return;
      await phone.answer(arrived, choice, values(arrived));
      await asking.released;
    });
    await (choice ? asking.resume() : withdraw(asking));
    await phone.outcome(arrived);
    await desktop.client.call("run/end", { id: run.id });
    return ms;
  };

const file = (lines) => (sandbox, size) => requests.write(join(sandbox.project, "new.ts"), sourceLines(lines(size)));
const entries = () => ({ entries: [{ name: "title", value: "A bug" }] });

/** Each takes a loaded desktop and gives one time. */
export const cards = {
  "A command card": roundTrip("command", () => requests.command("npm test && git push"), "allow"),
  "An edit card": roundTrip(
    "edit",
    file(() => 40),
    "allow",
  ),
  "A tool card": roundTrip("tool", () => requests.tool, "allow"),
  "A plan card": roundTrip("plan", () => ({ kind: "plan", plan: requests.plan }), "approve"),
  "A question card": roundTrip("question", () => requests.question, "send", yesToAll),
  "A form card": roundTrip("form", () => requests.form({ title: { type: "string" } }), "send", entries),
  "A link card": roundTrip("link", () => requests.link, "done"),
  "A notice card, to the phone": roundTrip("notice", () => requests.notice),
  "An edit card of 0.1 or 1 MB": roundTrip(
    "edit",
    file(({ cardBytes }) => Math.floor(cardBytes / LINE_BYTES)),
    "allow",
  ),
};
