/**
 * Gives this process a clock that runs as usual, and can also be moved on, firing the timers on the way. A library for
 * this would add 6 MiB to the daemon's memory, which is what is measured.
 */
exports.installClock = () => {
  const real = { setTimeout, setInterval, clearTimeout, clearInterval };
  const realNow = Date.now;
  const timers = new Set();
  let offset = 0;
  Date.now = () => realNow() + offset;

  class Timer {
    #real;
    #isRef = true;

    constructor(callback, ms, repeats) {
      this.ms = ms;
      this.fire = () => {
        if (repeats) this.refresh();
        else this.close();
        callback();
      };
      this.refresh();
    }

    refresh() {
      this.close();
      this.dueAt = Date.now() + this.ms;
      this.#real = real.setTimeout(this.fire, this.ms);
      timers.add(this);
      return this.#isRef ? this : this.unref();
    }

    unref() {
      this.#isRef = false;
      this.#real.unref();
      return this;
    }

    close() {
      timers.delete(this);
      real.clearTimeout(this.#real);
    }
  }
  const starter =
    (repeats) =>
    (callback, ms = 0, ...values) =>
      new Timer(() => callback(...values), ms, repeats);
  const clear = (timer) => (timer instanceof Timer ? timer.close() : real.clearTimeout(timer));
  const [once, repeating] = [starter(false), starter(true)];
  Object.assign(globalThis, { setTimeout: once, setInterval: repeating, clearTimeout: clear, clearInterval: clear });

  return {
    moveTo(time) {
      for (;;) {
        let next = { dueAt: time };
        for (const timer of timers) if (timer.dueAt <= next.dueAt) next = timer;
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
