// Loaded into the daemon. Each message on the socket is a time to move its clock on to.
const { createServer } = require("node:net");
const { setTimeout: sleep } = require("node:timers/promises");

if (require("node:worker_threads").isMainThread) {
  const clock = require("./clock.cjs").installClock();
  createServer((socket) => {
    socket.on("data", async (time) => {
      clock.moveTo(Number(time));
      // At a real pace, git would finish long before the next step.
      while (process.getActiveResourcesInfo().includes("ProcessWrap")) await sleep(1);
      socket.write("\n");
    });
  }).listen(process.env.CLOCK_SOCKET);
}
