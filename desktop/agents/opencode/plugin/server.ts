import * as v from "valibot";
import { mustRead } from "../../payload.ts";
import { PermissionRule } from "../permissions.ts";
import { SessionInfo, type UserMessage } from "./events.ts";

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

const TOAST_MS = 30_000;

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

  /** The agent is always named: without one, opencode would go back to its default and so leave plan mode. */
  async sendMessage(
    { sessionID, agent, model: { variant, ...model }, system }: UserMessage,
    text: string,
  ): Promise<void> {
    const body = { agent, model, variant, system, parts: [{ type: "text", text }] };
    if (!(await this.#send("POST", `/session/${sessionID}/prompt_async`, body)))
      throw new Error("The session is gone.");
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

  /** A change of settings starts the plugin afresh, so the agents are read once. */
  async rules(agent: string): Promise<PermissionRule[] | undefined> {
    this.#agents ??= await this.#get("/agent", Agents);
    return this.#agents.find(({ name }) => name === agent)?.permission;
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
