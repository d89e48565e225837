import { readFile } from "node:fs/promises";
import { basename } from "node:path";
import * as v from "valibot";
import { mustRead } from "../../core/payload.ts";
import { PermissionRule } from "../permissions.ts";
import { ModelMessage, type SaysoMark, SessionInfo, UserMessage } from "./events.ts";

/**
 * The client under the one that opencode hands a plugin. It is not a published name, but the published one lacks
 * questions and reasons, and under the terminal UI there is no port to call instead.
 */
export interface Transport {
  request(options: {
    method: string;
    url: string;
    body?: object;
    headers: Record<string, string>;
  }): Promise<{ data?: unknown; response: { ok: boolean; status: number } }>;
}

/** A reply to one of opencode's prompts. There is no "always" among them, since that would leave a rule in opencode. */
export type PromptReply =
  | { to: "permission"; body: { reply: "once" } | { reply: "reject"; message?: string } }
  | { to: "question"; body: { answers: string[][] } }
  | { to: "question"; body?: undefined };

/** `photos` are JPEG files. */
export interface NewMessage {
  text: string;
  photos?: string[];
  sayso: SaysoMark;
}

/**
 * A session's newest message, or just its agent if it has none. The agent is always named: without one, opencode would
 * go back to its default and so leave plan mode.
 */
export type Recipient = Pick<UserMessage, "sessionID" | "agent"> & Partial<UserMessage>;

async function photoPart(path: string): Promise<object> {
  const url = `data:image/jpeg;base64,${await readFile(path, "base64")}`;
  return { type: "file", mime: "image/jpeg", filename: basename(path), url };
}

const TOAST_MS = 30_000;

const Providers = v.object({ providers: v.array(v.unknown()) });
const Agents = v.array(v.object({ name: v.string(), permission: v.array(PermissionRule) }));

/** All that Sayso ever asks of opencode. */
export class Server {
  readonly #transport: Transport;
  #agents: v.InferOutput<typeof Agents> | undefined;

  constructor(transport: Transport) {
    this.#transport = transport;
  }

  /** Resolves to whether opencode took this reply. It takes only the first. */
  async reply(id: string, { to, body }: PromptReply): Promise<boolean> {
    const path = `/${to}/${encodeURIComponent(id)}/${body ? "reply" : "reject"}`;
    return (await this.#send("POST", path, body)) !== undefined;
  }

  /** Only opencode's terminal reads commands and file names out of a text. Its server takes a text as it is. */
  async sendMessage(to: Recipient, { text, photos = [], sayso }: NewMessage): Promise<void> {
    const words = { type: "text", text, synthetic: sayso.isNote, metadata: { sayso } };
    await this.#prompt(to, { noReply: sayso.isNote, parts: [words, ...(await Promise.all(photos.map(photoPart)))] });
  }

  /** Begins a turn for a message that is already stored. It adds nothing to the conversation. */
  startTurn(message: Recipient): Promise<void> {
    return this.#prompt(message, { messageID: message.id, parts: [] });
  }

  /** Resolves when the compaction is over. */
  async compact({ sessionID, model }: Recipient): Promise<void> {
    await this.#postToSession(sessionID, "summarize", { providerID: model?.providerID, modelID: model?.modelID });
  }

  async createSession(settings: Partial<Pick<SessionInfo, "title" | "agent" | "permission">>): Promise<SessionInfo> {
    return mustRead(SessionInfo, "POST /session", (await this.#send("POST", "/session", settings))?.data);
  }

  async showSession(sessionID: string): Promise<void> {
    await this.#send("POST", "/tui/select-session", { sessionID });
  }

  async hasModel(): Promise<boolean> {
    return (await this.#get("/config/providers", Providers)).providers.length > 0;
  }

  async lastUserMessage(sessionID: string): Promise<UserMessage | undefined> {
    const url = `/session/${sessionID}/message`;
    const [newest] = await this.#get(
      `${url}?limit=1`,
      v.array(v.object({ info: v.union([UserMessage, ModelMessage]) })),
    );
    if (newest?.info.role !== "assistant") return newest?.info;
    return (await this.#get(`${url}/${newest.info.parentID}`, v.object({ info: UserMessage }))).info;
  }

  async abort(sessionID: string): Promise<void> {
    await this.#send("POST", `/session/${sessionID}/abort`);
  }

  async showToast(message: string): Promise<void> {
    await this.#send("POST", "/tui/show-toast", { title: "Sayso", message, variant: "warning", duration: TOAST_MS });
  }

  session(id: string): Promise<SessionInfo> {
    return this.#get(`/session/${encodeURIComponent(id)}`, SessionInfo);
  }

  async rules(agent: string): Promise<PermissionRule[] | undefined> {
    return (await this.#allAgents()).find(({ name }) => name === agent)?.permission;
  }

  /** opencode lists it first. */
  async defaultAgent(): Promise<string> {
    return (await this.#allAgents())[0]?.name ?? "build";
  }

  /** A change of settings starts the plugin afresh, so the agents are read once. */
  async #allAgents(): Promise<v.InferOutput<typeof Agents>> {
    this.#agents ??= await this.#get("/agent", Agents);
    return this.#agents;
  }

  #prompt({ sessionID, agent, model, system }: Recipient, content: object): Promise<void> {
    const { variant, providerID, modelID } = model ?? {};
    const body = { agent, model: model && { providerID, modelID }, variant, system, ...content };
    return this.#postToSession(sessionID, "prompt_async", body);
  }

  async #postToSession(id: string, action: string, body: object): Promise<void> {
    if (!(await this.#send("POST", `/session/${id}/${action}`, body))) throw new Error("The session is gone.");
  }

  async #get<Schema extends v.GenericSchema>(url: string, schema: Schema): Promise<v.InferOutput<Schema>> {
    return mustRead(schema, `GET /${url.split("/")[1]}`, (await this.#send("GET", url))?.data);
  }

  async #send(method: string, url: string, body?: object): Promise<{ data?: unknown } | undefined> {
    const headers = { "Content-Type": "application/json" };
    const { data, response } = await this.#transport.request({ method, url, body, headers });
    if (response.status === 404) return undefined;
    if (!response.ok) throw new Error(`${method} /${url.split("/")[1]}: opencode answered ${response.status}`);
    return { data };
  }
}
