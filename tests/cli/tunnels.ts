import { standIn } from "./stand-in.ts";

/** Both need `startInternet`, in which they make their address lead to the port that they were given. */
const route = (host) => `fs.writeFileSync(process.env.ROUTES + "/" + ${host}, new URL(words.at(-1)).port)`;

/** By Tailscale's reference for `tailscale serve`. A file beside it, tailscale.state, plays its failures. */
export function standInTailscale(sandbox) {
  return standIn(
    sandbox,
    "tailscale",
    `const state = () => (fs.existsSync(own + ".state") ? fs.readFileSync(own + ".state", "utf8") : "");
if (state() === "signed-out") {
  console.error("Logged out.");
  process.exit(1);
}
if (state() === "disabled") {
  console.log("Serve is not enabled on your tailnet.\\nTo enable, visit:\\n\\n         https://login.tailscale.com/f/serve?node=n1\\n");
}
const look = setInterval(() => {
  if (state() === "disabled") return;
  clearInterval(look);
  ${route('"desk.example.ts.net"')};
  console.log("Available within your tailnet:\\n\\nhttps://desk.example.ts.net/\\n|-- proxy " + words[1] + "\\n\\nPress Ctrl+C to exit.");
  setInterval(() => {}, 60_000);
}, 20);`,
  );
}

/** As cloudflared logs a quick tunnel: on standard error, with a new name each time. */
export function standInCloudflared(sandbox) {
  return standIn(
    sandbox,
    "cloudflared",
    `const log = (line) => console.error(new Date().toISOString() + " INF " + line);
log("Subject to the terms of use (https://www.cloudflare.com/website-terms/)");
log("Requesting new quick Tunnel on trycloudflare.com...");
if (process.env.STAND_IN === "offline") {
  console.error('failed to request quick Tunnel: Post "https://api.trycloudflare.com/tunnel": no such host');
  process.exit(1);
}
log("|  Your quick Tunnel has been created! Visit it at (it may take some time to be reachable):  |");
const host = "example-words-" + process.pid + ".trycloudflare.com";
log("|  https://" + host + "   |");
setTimeout(() => {
  log("Registered tunnel connection connIndex=0 protocol=http2");
  // DNS follows some seconds later. A lookup before then would be cached as a miss.
  setTimeout(() => ${route("host")}, 2000);
}, 500);
process.on("SIGUSR2", () => console.error('ERR Register tunnel error from server side error="Unauthorized: Tunnel not found"'));
setInterval(() => {}, 60_000);`,
  );
}
