// The floor for a daemon: the least that keeps the promises. It stores and seals a request, checks that the answer is
// signed for that request, and stores the answer. It has no gate, no relay and no outcome.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import Database from "libsql";
import { WebSocketServer } from "ws";
import { CURVE, ECDSA, open, seal } from "./box.js";

const [socketPath, port, ...keys] = process.argv.slice(2);
const [key, publicBytes] = keys.map((hex) => Buffer.from(hex, "hex"));
const publicKey = await crypto.subtle.importKey("raw", publicBytes, CURVE, false, ["verify"]);
const database = new Database(`${socketPath}.db`);
database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; CREATE TABLE records (record TEXT)");
const insert = database.prepare("INSERT INTO records VALUES (?)");

const phones = new WebSocketServer({ host: "127.0.0.1", port: Number(port) });
createServer(async (request, response) => {
  // The client checks now and then that the daemon responds.
  if (request.url.endsWith("/ping")) return response.end("{}");
  const [phone] = phones.clients;
  const card = await buffer(request);
  insert.run([card.toString()]);
  phone.send(seal(key, card));
  const [frame] = await once(phone, "message");
  const hash = createHash("sha256").update(card).digest();
  if (!(await crypto.subtle.verify(ECDSA, publicKey, open(key, frame), hash))) throw new Error("A bad signature.");
  insert.run([hash.toString("hex")]);
  response.end("{}");
}).listen(socketPath, () => console.log("listening"));
