import { Hono } from "hono/tiny";
import { WIRE_VERSION } from "../../shared/mailbox/wire.ts";
import { fileHeaders, routeHeaders } from "./headers.ts";
import { refusal } from "./post.ts";
import { faultLine } from "./relay.ts";

export interface Handlers<Bindings> {
  mailbox(id: string, request: Request, bindings: Bindings): Response | Promise<Response>;
  /** Whether mailboxes can be stored. */
  isHealthy(bindings: Bindings): boolean;
  log(line: string): void;
}

/** The mailbox id in a path, if the path is a mailbox's. */
export function mailboxIn(path: string): string | undefined {
  return /^\/mailbox\/([\w-]{43})$/.exec(path)?.[1];
}

/** The relay's HTTP routes. Each host adds a last route that serves the app's files. */
export function routes<Bindings extends object>(handlers: Handlers<Bindings>): Hono<{ Bindings: Bindings }> {
  const app = new Hono<{ Bindings: Bindings }>();

  app.onError((error) => {
    handlers.log(faultLine("request", error));
    return refusal("unreachable");
  });

  app.get("/health", (context) => {
    const ok = handlers.isHealthy(context.env);
    return context.json({ ok, relay: "sayso", wire: WIRE_VERSION }, ok ? 200 : 503, routeHeaders);
  });

  app.on(["GET", "POST"], "/mailbox/:id", (context) => {
    const id = mailboxIn(context.req.path);
    if (!id) return context.notFound();
    if (context.req.method === "POST" || context.req.header("upgrade")?.toLowerCase() === "websocket") {
      return handlers.mailbox(id, context.req.raw, context.env);
    }
    return context.text("This is a WebSocket. If a proxy is in the way, have it pass on the Upgrade header.", 426);
  });

  app.get("*", async (context, next) => {
    await next();
    const headers = fileHeaders(context.req.path, context.res.status < 400);
    for (const [name, value] of Object.entries(headers)) context.header(name, value);
  });

  return app;
}
