import { refuseBusyPost } from "../core/post.ts";
import { routes } from "../core/routes.ts";
import { refuseSocket } from "../core/session.ts";
import type { Bindings } from "./object.ts";
import { findCaller, plainSocket, upgrade } from "./socket.ts";

export { MailboxObject } from "./object.ts";

const app = routes<Bindings>({
  isHealthy: (bindings) => !!bindings.SAYSO_RELAY_KEY || bindings.SAYSO_RELAY_OPEN === "true",
  log: (line) => console.error(line),
  async mailbox(id, request, { VISITS, MAILBOXES }) {
    const { success } = await VISITS.limit({ key: findCaller(request) });
    if (success) return MAILBOXES.getByName(id).fetch(request);
    if (request.method === "POST") return refuseBusyPost(request);
    return upgrade((socket) => {
      socket.accept();
      refuseSocket(plainSocket(socket), "busy");
    });
  },
});

// Cloudflare compresses these on their way out.
app.get("*", ({ req, env }) => {
  const url = new URL(req.url);
  if (url.pathname === "/") url.pathname = "/index.html";
  return env.APP.fetch(new Request(url, req.raw));
});

export default app;
