const other = { desktop: "device", device: "desktop" };

/** Mailboxes in memory. Nothing moves until the schedule says so, and each fault is one method. */
export class HostileRelay {
  /** Frames on their way: `{link, to, key, frame}`. */
  flying = [];
  /** Every frame that it ever carried. */
  archive = [];
  ends = [];
  /** By link: how many frames it was asked to store or delete. */
  writes = new Map();
  #stored = new Map();

  constructor(dice) {
    this.dice = dice;
  }

  #direction(link, to) {
    const name = `${link} ${to}`;
    if (!this.#stored.has(name)) this.#stored.set(name, new Map());
    return this.#stored.get(name);
  }

  #connected(link, end) {
    return this.ends.find((one) => one.link === link && one.end === end && one.ready);
  }

  /** `isAlive` lets a crashed program's last words go nowhere. */
  connect(link, end, listener, isAlive = () => true) {
    const own = { link, end, listener, ready: false };
    const works = () => own.ready && isAlive() && this.writes.set(link, (this.writes.get(link) ?? 0) + 1);
    this.ends.push(own);
    return {
      put: (key, version, frame) => {
        if (!works()) return;
        const letter = { link, to: other[end], key, version, frame };
        this.#direction(link, letter.to).set(key, letter);
        this.archive.push(letter);
        if (this.#connected(link, letter.to)) this.flying.push(letter);
      },
      drop: (key) => works() && this.#direction(link, other[end]).delete(key),
      take: (key) => works() && this.#direction(link, end).delete(key),
      wake: () => {},
      close: () => {
        own.ready = false;
        this.ends = this.ends.filter((one) => one !== own);
        this.#connected(link, other[end])?.listener.peer(false);
      },
    };
  }

  admit(own) {
    const { link, end, listener } = own;
    for (const { key, frame } of this.#direction(link, end).values()) listener.frame(key, frame);
    own.ready = true;
    listener.ready(new Map([...this.#direction(link, other[end])].map(([key, { version }]) => [key, version])));
    const peer = this.#connected(link, other[end]);
    listener.peer(peer !== undefined);
    peer?.listener.peer(true);
  }

  cut(own) {
    own.ready = false;
    own.listener.down({ code: "unreachable", message: "Cut off." });
    this.#connected(own.link, other[own.end])?.listener.peer(false);
  }

  hand({ link, to, key, frame }) {
    this.#connected(link, to)?.listener.frame(key, frame);
  }

  /** Each does nothing when it has no frame to work on. */
  faults = {
    drop: () => this.dice.takeFrom(this.flying),
    reorder: () => this.#with(this.dice.takeFrom(this.flying), {}),
    repeat: () => this.#with(this.dice.pick(this.archive), {}),
    reflect: () => this.#with(this.dice.pick(this.archive), ({ to }) => ({ to: other[to] })),
    relabel: () => this.#with(this.dice.pick(this.archive), () => ({ key: this.dice.pick(this.archive).key })),
    cross: () => this.#with(this.dice.pick(this.archive), () => ({ link: this.dice.pick(this.archive).link })),
    alter: () =>
      this.#with(this.dice.takeFrom(this.flying), ({ frame }) => {
        const at = this.dice.below(this.dice.pick([5, frame.length]));
        return { frame: frame.with(at, frame[at] ^ (1 << this.dice.below(8))) };
      }),
    wipe: () => this.#stored.clear(),
    /** Keeps a frame's key and version, so that its sender takes it for stored. */
    rot: () => {
      const letter = this.dice.pick([...this.#stored.values()].flatMap((direction) => [...direction.values()]));
      if (letter) this.#direction(letter.link, letter.to).set(letter.key, { ...letter, frame: new Uint8Array(1024) });
    },
    cut: () => {
      const own = this.dice.pick(this.ends.filter(({ ready }) => ready));
      if (own) this.cut(own);
    },
    lieOnPresence: () => this.dice.pick(this.ends.filter(({ ready }) => ready))?.listener.peer(this.dice.below(2) > 0),
  };

  #with(letter, changes) {
    if (letter) this.hand({ ...letter, ...(typeof changes === "function" ? changes(letter) : changes) });
  }
}
