import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Serves a model on loopback, and gives its URL. `reply` gets each request's body, the response and the path. */
export async function serveModel(sandbox, reply) {
  const server = createServer(async (request, response) => {
    // An agent that is stopped or killed may leave a request half sent.
    const body = await json(request).catch(() => undefined);
    if (body) await reply(body, response, request.url);
    else response.writeHead(404).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  sandbox.defer(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * A scripted model on loopback, for any API that streams server-sent events. The dialect has `read(body)`, which gives
 * the conversation as `{from: "user" | "tool" | "model", text, images?}` entries, or nothing for a request on the side such as
 * for a title, and `write(moves)`, which gives the data of each event.
 *
 * `model.script(prompt, ...steps)` says how to go on once the user's newest message holds `prompt`: one step a request,
 * then "Done.". A step is a text, a call `{tool, input}`, a list of those, `{status, error}`, or a function of the
 * entries that gives one.
 */
export async function startScriptedModel(sandbox, dialect) {
  const scripts = new Map();
  let heard = [];
  let newest = [];
  let calledAt = 0;
  let callMs = Number.NaN;

  async function nextStep(entries) {
    newest = entries;
    if (calledAt) callMs = performance.now() - calledAt;
    calledAt = 0;
    for (let index = entries.length - 1; index >= 0; index--) {
      const { from, text } = entries[index];
      const prompt = from === "user" && [...scripts.keys()].findLast((key) => text.includes(key));
      if (!prompt) continue;
      heard.push(...entries.slice(index + 1).filter((entry) => entry.from !== "model"));
      const step = scripts.get(prompt).shift() ?? "Done.";
      return typeof step === "function" ? step(entries) : step;
    }
    return "Done.";
  }

  const url = await serveModel(sandbox, async (body, response) => {
    const entries = dialect.read(body);
    const step = entries ? await nextStep(entries) : "Aside.";
    if (step.error) {
      response.writeHead(step.status, { "content-type": "application/json" });
      return response.end(JSON.stringify({ error: { code: step.status, message: step.error } }));
    }
    const moves = [step].flat();
    if (moves.some((move) => move.tool)) calledAt = performance.now();
    const events = dialect.write(moves).map((data) => `data: ${JSON.stringify(data)}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" }).end(events.join(""));
  });

  return {
    url,
    script(prompt, ...steps) {
      scripts.set(prompt, steps);
      heard = [];
    },
    /** The tool results and further user messages that have come since the newest script. */
    received: () => [...new Set(heard.map((entry) => entry.text))].join("\n"),
    /** The user's messages in the newest request, and the base64 of its images. */
    userTexts: () => newest.filter(({ from }) => from === "user").map(({ text }) => text),
    images: () => newest.flatMap(({ images = [] }) => images),
    /** From the newest call going out to the next request coming in. */
    callMs: () => callMs,
  };
}
