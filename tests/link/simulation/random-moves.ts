/** Plays random moves, faults and crashes, with a check after each. Then the faults stop, and every end connects afresh. */
export async function playRandomMoves(world, { steps, weights, moves, check }) {
  const { dice, relay, time } = world;
  for (let step = 0; step < steps; step++) {
    const move = dice.weigh(weights);
    (move === "fault" ? dice.pick(Object.values(relay.faults)) : (moves?.[move] ?? world.moves[move]))();
    await time.compute(dice.pick([0, 1, 2, 4, Number.POSITIVE_INFINITY, Number.POSITIVE_INFINITY]));
    if (!world.life.alive) world.restart();
    check();
  }

  world.life.dieIn = Number.POSITIVE_INFINITY;
  await time.compute();
  world.moves.comeOnline();
  for (const end of relay.ends) relay.cut(end);
  relay.flying.length = 0;
  for (const end of relay.ends) relay.admit(end);
}
