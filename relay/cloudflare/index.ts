import { hex, utf8 } from "@scure/base";
import { refuseBusyPost } from "../core/post.ts";
import { routes } from "../core/routes.ts";
import { refuseSocket } from "../core/session.ts";
import type { Bindings } from "./object.ts";
import { findCaller, mayVisit, plainSocket, upgrade } from "./socket.ts";

export { MailboxObject } from "./object.ts";

const app = routes<Bindings>({
  isHealthy: (bindings) => !!bindings.SAYSO_RELAY_KEY || bindings.SAYSO_RELAY_OPEN === "true",
  log: (line) => console.error(line),
  async mailbox(id, request, { VISITS, MAILBOXES }) {
    if (await mayVisit(VISITS, findCaller(request))) return MAILBOXES.getByName(id).fetch(request);
    if (request.method === "POST") return refuseBusyPost(request);
    return upgrade((socket) => {
      socket.accept();
      refuseSocket(plainSocket(socket), "busy");
    });
  },
});

app.get("/proof/:challenge", async (context) => {
  const secret = context.env.SAYSO_PROOF_KEY;
  if (!secret) return context.notFound();
  const key = await crypto.subtle.importKey("raw", utf8.decode(secret), { name: "HMAC", hash: "SHA-256" }, false, [
    "sign",
  ]);
  const proof = await crypto.subtle.sign("HMAC", key, utf8.decode(context.req.param("challenge")));
  return context.text(hex.encode(new Uint8Array(proof)));
});

// Cloudflare compresses these on their way out.
app.get("*", ({ req, env }) => {
  const url = new URL(req.url);
  if (url.pathname === "/") url.pathname = "/index.html";
  return env.APP.fetch(new Request(url, req.raw));
});

export default app;
