import { alsoAllowed } from "../../../shared/choice-names.ts";
import { answersByCard } from "../../../shared/link/device/link.ts";
import { Phone } from "../../support/phone.ts";

/** What a kind of choice means for the call. */
export const meaning = (kind) => (kind === "allow" || kind === "grant" ? "allow" : "deny");

/** A person with one copy of the app. Restoring the app from a backup makes another. */
export class Person extends Phone {
  /** The answers that this copy of the app has taken from them. */
  taps = [];
  /** While it is set, the app finds no network. */
  offline = false;

  /** The cards that the inbox lists. */
  get inbox() {
    const answered = answersByCard(this.link);
    return this.cards.filter(({ number }) => !answered.has(number));
  }

  /** Gives the tap at once, since the desktop may act on it before the app has said that it is queued. */
  tap(card, choice) {
    const also = alsoAllowed(card, choice, this.inbox).map(({ number }) => number);
    const refused = this.link.refusals.some((refusal) => refusal.card === card.number);
    for (const earlier of this.taps) if (refused && earlier.card.number === card.number) earlier.withdrawn = true;
    const tap = { by: this.link.id, card, kind: choice.kind, covers: choice.covers, also };
    const queued = () => {
      // The app takes a second answer of the same kind for the first, and queues nothing.
      const same = this.taps.find((other) => other.card.number === card.number && other.kind === tap.kind);
      if (!same || same.withdrawn) this.taps.push(tap);
    };
    tap.done = this.answer(card, ({ id }) => id === choice.id, also.length > 0 ? { also } : {}).then(queued, () => {});
    return tap;
  }

  backUp() {
    return { link: this.link, cards: this.cards, taps: [...this.taps] };
  }

  static restore({ link, cards, taps }, connect) {
    const person = Object.assign(new Person(link, connect), { taps: [...taps], restored: true });
    person.store.update(link.id, () => ({ link, added: cards, removed: [] }));
    return person;
  }
}
