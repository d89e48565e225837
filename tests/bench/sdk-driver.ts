import { openBuiltRun } from "./sayso.ts";

/** A program on the SDK that plays scripted moves, with as much of an agent's driver as the benchmark needs. */
export const driver = {
  title: "Benchmark",
  runs: { photos: "attached" },
  async launch(sandbox) {
    let moves = [];
    let turn: Promise<unknown>;
    const run = await openBuiltRun(sandbox, { onMessage: ({ text }) => submit(text) });

    async function play(move) {
      if (move.kind === "turn") return run.say(move.message);
      if (move.kind === "hold") {
        const stopped = new Promise((resolve) => run.signal.addEventListener("abort", () => resolve(undefined)));
        const next = await Promise.race([move.until(), stopped]);
        return next && play(next);
      }
      const call = run.startCall(move);
      await call.gate();
      call.end();
    }

    async function playTurn(prompt) {
      await run.startTurn(prompt);
      for (const move of moves) await play(move);
      await run.endTurn();
    }
    function submit(prompt) {
      turn = playTurn(prompt);
    }
    return { finished: () => turn, steering: { script: (_, ...all) => (moves = all), submit } };
  },
};
