import { reportUnreadable } from "../../core/run.ts";
import type { PermissionRule } from "../permissions.ts";
import type { SessionInfo } from "./events.ts";
import { Session, type SessionHost, titleOf } from "./session.ts";

type Shared = Pick<SessionHost, "client" | "server" | "context" | "promptsGoTo">;

/** The sessions of one opencode that have a run. A subagent's session belongs to the run of its top-level one. */
export class Sessions {
  readonly #host: SessionHost;
  readonly #isTask: boolean;
  readonly #infos = new Map<string, SessionInfo>();
  readonly #open = new Map<string, Session>();
  /** The run of the terminal's empty screen, for which opencode has no session yet. The next to open takes it over. */
  #empty: Session | undefined;
  /** The session that the terminal showed last. */
  #shownId = "";

  constructor(shared: Shared, isTask = false) {
    this.#isTask = isTask;
    this.#host = {
      ...shared,
      rulesOf: (id, agent) => this.permissionRules(id, agent),
      create: (session) => this.#create(session),
      // A task keeps its session, since the command that picks it up names that.
      startFresh: isTask ? undefined : (session) => this.#startFresh(session),
    };
  }

  get areWorking(): boolean {
    return [...this.#open.values()].some(({ isBusy }) => isBusy);
  }

  /** A top-level session, if its run has begun. */
  get(id = ""): Session | undefined {
    return this.#open.get(id);
  }

  /** The top-level session that a session is or belongs to, if its run has begun. */
  of(id: string): Session | undefined {
    const parentID = this.#infos.get(id)?.parentID;
    return parentID ? this.of(parentID) : this.get(id);
  }

  /** The same as `of`, but it begins the run if need be. */
  async open(id: string, replaced?: Session): Promise<Session> {
    const info = await this.#info(id);
    if (info.parentID) return this.open(info.parentID);
    const rules = await this.permissionRules(id);
    const known = this.get(id);
    if (known) return known;
    const session = (!replaced && this.#empty) || new Session(this.#host, info, rules, replaced);
    if (session === this.#empty) {
      session.adopt(info);
      this.#empty = undefined;
    }
    this.#open.set(id, session);
    return session;
  }

  update(info: SessionInfo): void {
    this.#infos.set(info.id, info);
    this.get(info.id)?.run.update({ title: titleOf(info) });
  }

  /** The terminal shows a session. Sayso may have seen no message in it, as after `--continue`. */
  async showSession(id: string): Promise<void> {
    if ((await this.#info(id)).parentID) return;
    this.#shownId = id;
    const message = this.get(id)?.sender.last ? undefined : await this.#host.server.lastUserMessage(id);
    const rules = message && (await this.permissionRules(id, message.agent));
    const session = await this.open(id);
    if (message) session.handleUserMessage(message, rules);
    await this.#endEmpty();
  }

  /** The terminal shows its empty screen: at its start, with the agent that `--agent` names, or after `/new`. */
  async showEmpty(firstAgent: string): Promise<void> {
    if (this.#empty || this.#isTask) return;
    const earlier = this.get(this.#shownId);
    const agent = earlier?.sender.last?.agent ?? (firstAgent || (await this.#host.server.defaultAgent()));
    const rules = await this.permissionRules("", agent);
    // A turn goes on when its session leaves the screen, so a busy run stays open.
    const replaced = earlier?.isBusy ? undefined : earlier;
    this.#empty = new Session(this.#host, { id: "", title: "", agent }, rules, replaced);
    if (replaced) await this.close(replaced.id);
  }

  /** A subagent's name, which is the description of its task. A top-level session has none. */
  async childName(id: string): Promise<string | undefined> {
    const { parentID, title } = await this.#info(id);
    return parentID && (title.replace(/ \(@.+ subagent\)$/, "") || "Subagent");
  }

  /** An agent's rules in a session. By default it is the agent of the session's newest message. */
  async permissionRules(id: string, agent?: string): Promise<PermissionRule[] | undefined> {
    const info = id ? await this.#info(id) : undefined;
    const rules = await this.#host.server
      .rules(agent ?? this.get(id)?.sender.last?.agent ?? info?.agent ?? "")
      .catch((error: Error) => reportUnreadable(this.#host.client, "opencode", error.message));
    return rules ? [...rules, ...(info?.permission ?? [])] : undefined;
  }

  /**
   * Whether a call comes from a response or a subagent that began before a device switched the run to plan mode.
   * opencode would judge it by the earlier agent's rules.
   */
  predatesPlanOrder(id: string): boolean {
    const session = this.of(id);
    if (!session?.planOrder) return false;
    const { parentID, time } = this.#infos.get(id) ?? {};
    return parentID ? (time?.created ?? 0) <= session.planOrder.at : session.responses.newest?.agent !== "plan";
  }

  async close(id: string): Promise<void> {
    const session = this.get(id);
    this.#open.delete(id);
    this.#infos.delete(id);
    await session?.run.end("opencode has closed the session.");
  }

  async closeAll(): Promise<void> {
    await Promise.all([this.#endEmpty(), ...[...this.#open.keys()].map((id) => this.close(id))]);
  }

  async #endEmpty(): Promise<void> {
    const empty = this.#empty;
    this.#empty = undefined;
    await empty?.run.end("opencode has closed the session.");
  }

  /** Gives the empty screen's run a session in opencode, and shows that in the terminal. */
  async #create(empty: Session): Promise<void> {
    const info = await this.#host.server.createSession({ agent: empty.sender.last?.agent });
    if (empty !== this.#empty || (await this.open(info.id)) !== empty)
      throw new Error("The desk has just gone to another session. Send it again.");
    await this.#host.server.showSession(info.id);
  }

  /** Opens an empty session with the same agent, model and permissions, and shows it in the terminal. */
  async #startFresh(session: Session): Promise<void> {
    const { id, sender } = session;
    if (!sender.last?.id) throw new Error("The session is still empty.");
    const { permission } = await this.#info(id);
    const info = await this.#host.server.createSession({ agent: sender.last.agent, permission });
    await this.open(info.id, session);
    await this.#host.server.showSession(info.id);
    // The order's result must reach the daemon before its run ends.
    setTimeout(() => void this.close(id));
  }

  async #info(id: string): Promise<SessionInfo> {
    const info = this.#infos.get(id) ?? (await this.#host.server.session(id));
    this.#infos.set(id, info);
    return info;
  }
}
