import { serveModel } from "../../support/model.ts";
import { until } from "../../support/sandbox.ts";

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const textOf = (holder) =>
  blocksOf(holder)
    .map((block) => block.text ?? "")
    .join("\n");

function stream(response, model, blocks) {
  const send = (type, fields) => response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...fields })}\n\n`);
  const usage = { input_tokens: 20_000, output_tokens: 1 };
  response.writeHead(200, { "content-type": "text/event-stream" });
  send("message_start", {
    message: { id: `msg_${crypto.randomUUID()}`, role: "assistant", model, content: [], usage },
  });
  for (const [index, block] of blocks.entries()) {
    const isText = block.type === "text";
    send("content_block_start", { index, content_block: { ...block, ...(isText ? { text: "" } : { input: {} }) } });
    const delta = isText
      ? { type: "text_delta", text: block.text }
      : { type: "input_json_delta", partial_json: JSON.stringify(block.input) };
    send("content_block_delta", { index, delta });
    send("content_block_stop", { index });
  }
  const stop = blocks.some((block) => block.type === "tool_use") ? "tool_use" : "end_turn";
  send("message_delta", { delta: { stop_reason: stop }, usage });
  send("message_stop", {});
  response.end();
}

/**
 * A scripted model behind Anthropic's Messages API, on loopback. Give an agent `model.env`.
 *
 * `model.script(prompt, ...steps)` says how to go on once a user's message holds `prompt`: one step a request, and then
 * "Done.". A step is a text, a call made by `model.call(tool, input)`, a list of those, `{status, error}` for an API
 * error, or a function of the request that resolves to a step. A child agent is scripted by its own prompt.
 */
export async function startModel(sandbox) {
  const scripts = new Map();
  const calls = new Map();

  function scriptFor({ messages }) {
    for (const message of messages.toReversed().filter(({ role }) => role === "user")) {
      for (const block of blocksOf(message).toReversed()) {
        const prompt = [...scripts.keys()].findLast((key) => block.text?.includes(key));
        if (prompt) return scripts.get(prompt);
      }
    }
    return [];
  }

  function record(body) {
    model.requests.push(body);
    for (const block of body.messages.flatMap(blocksOf)) {
      const call = calls.get(block.tool_use_id);
      if (call) call.result ??= { text: textOf(block), isError: block.is_error ?? false, at: performance.now() };
    }
  }

  async function reply(body, response, path) {
    if (!/^\/v1\/messages(\?|$)/.test(path)) return response.writeHead(404).end();
    // A request that offers no tools is on the side, such as for a title.
    if (!body.tools?.length) return stream(response, body.model, [{ type: "text", text: "Aside." }]);
    record(body);
    const next = scriptFor(body).shift() ?? "Done.";
    const step = typeof next === "function" ? await next(body) : next;
    if (step.error) {
      response.writeHead(step.status, { "content-type": "application/json", "x-should-retry": "false" });
      return response.end(JSON.stringify({ type: "error", error: step.error }));
    }
    const blocks = [step].flat().map((part) => {
      if (typeof part === "string") return { type: "text", text: part };
      part.sentAt = performance.now();
      return { type: "tool_use", id: part.id, name: part.tool, input: part.input };
    });
    stream(response, body.model, blocks);
  }

  const model = {
    env: {
      ANTHROPIC_BASE_URL: await serveModel(sandbox, reply),
      ANTHROPIC_API_KEY: "a-dummy-key-for-the-mock-model",
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
      CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: "1",
      CLAUDE_CODE_TMPDIR: sandbox.folder,
    },
    /** The body of every request but those on the side. */
    requests: [],
    script: (prompt, ...steps) => scripts.set(prompt, steps),
    /** A tool call. It gains `sentAt` when it is made, and `result` when the model has its result. */
    call: (tool, input) => {
      const call = { id: `toolu_mock${calls.size + 1}`, tool, input };
      calls.set(call.id, call);
      return call;
    },
    /** Waits for what the model is told of a call: `{text, isError, at}`. */
    result: (call) => until(() => call.result, `the result of ${call.tool} ${JSON.stringify(call.input)}`),
    /** The two steps that propose a plan: it is written to the file that Claude Code has named, and then put forward. */
    plan: (text) => {
      const write = (body) => {
        const [path] = [...JSON.stringify(body).matchAll(/\/[^\s"`]+\/plans\/[\w-]+\.md/g)].at(-1);
        return model.call("Write", { file_path: path, content: text });
      };
      return [write, model.call("ExitPlanMode", {})];
    },
    /** The base64 of each image in the newest request. */
    images: () =>
      (model.requests.at(-1)?.messages ?? [])
        .flatMap(blocksOf)
        .flatMap((block) => [block, ...blocksOf(block)])
        .flatMap((block) => (block.type === "image" ? block.source.data : [])),
    /** All that the newest request tells the model. A message in mid-turn is not a text block of the user's. */
    allTexts: () =>
      (model.requests.at(-1)?.messages ?? [])
        .filter(({ role }) => role !== "assistant")
        .flatMap(blocksOf)
        .map((block) => block.text ?? textOf(block)),
    /** The text blocks that the user has sent in the newest request. */
    userTexts: () =>
      (model.requests.at(-1)?.messages ?? [])
        .filter(({ role }) => role === "user")
        .flatMap(blocksOf)
        .flatMap((block) => block.text ?? []),
  };
  return model;
}
