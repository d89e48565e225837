/**
 * Gives this process a clock that runs as usual, and can also be moved on, firing the timers on the way. A library for
 * this would add 6 MiB to the daemon's memory, which is what is measured.
 */
exports.installClock = () => {
  const real = { setTimeout, setInterval, clearTimeout, clearInterval };
  const realNow = Date.now;
  const timers = new Map();
  let offset = 0;
  Date.now = () => realNow() + offset;

  function clear(timer) {
    timers.delete(timer);
    real.clearTimeout(timer);
  }
  const starter =
    (repeats) =>
    (callback, ms = 0, ...values) => {
      function fire() {
        if (repeats) timers.set(timer, { fire, dueAt: Date.now() + ms });
        else clear(timer);
        callback(...values);
      }
      const timer = real.setInterval(fire, ms);
      timers.set(timer, { fire, dueAt: Date.now() + ms });
      return timer;
    };
  const [once, repeating] = [starter(false), starter(true)];
  Object.assign(globalThis, { setTimeout: once, setInterval: repeating, clearTimeout: clear, clearInterval: clear });

  return {
    moveTo(time) {
      for (;;) {
        let next = { dueAt: time };
        for (const timer of timers.values()) if (timer.dueAt <= next.dueAt) next = timer;
        offset += Math.max(next.dueAt - Date.now(), 0);
        if (!next.fire) return;
        next.fire();
      }
    },
    uninstall() {
      Object.assign(globalThis, real);
      Date.now = realNow;
    },
  };
};
