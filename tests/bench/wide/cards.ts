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
  command: roundTrip("command", () => requests.command("npm test && git push"), "allow"),
  edit: roundTrip(
    "edit",
    file(() => 40),
    "allow",
  ),
  tool: roundTrip("tool", () => requests.tool, "allow"),
  plan: roundTrip("plan", () => ({ kind: "plan", plan: requests.plan }), "approve"),
  question: roundTrip("question", () => requests.question, "send", yesToAll),
  form: roundTrip("form", () => requests.form({ title: { type: "string" } }), "send", entries),
  link: roundTrip("link", () => requests.link, "done"),
  notice: roundTrip("notice", () => requests.notice),
};

export const largeCard = roundTrip(
  "edit",
  file(({ cardBytes }) => Math.floor(cardBytes / LINE_BYTES)),
  "allow",
);
