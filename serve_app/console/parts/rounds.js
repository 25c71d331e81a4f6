// A search's cards, one for each visit, under the latest round that brought it a crop. Newest first.
// Visits that have raised an alert stay above all rounds.

import { arrange, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { visitKeyOf } from "../lib/visits.js";
import { Card } from "./card.js";

const ALERTS = Infinity;
/** How long clicks are ignored after an alert has moved the cards: they were aimed at another. */
const SETTLE_MS = 500;
const alertRank = (card) => card.visit.find((result) => result.alert)?.rank;

function section(round) {
  const [summary, cards] = [h("small.grow"), h("div.cards")];
  const element = h("section.round", { "data-round": round }, h("div.line", {}, h("h2", {}, round === ALERTS ? "Alerts" : `Round ${round}`), summary), cards);
  element.classList.toggle("alerted", round === ALERTS);
  return { element, summary, cards };
}

function describe(cards, round) {
  const crops = cards.reduce((sum, card) => sum + card.visit.length, 0);
  const earlier = cards.filter((card) => card.visit[0].round < round).length;
  if (!cards.length) return "No crops";
  if (round === ALERTS) return `${count(cards.length, "visit")}, newest first. Press A to go to them.`;
  return `${count(crops, "crop")} in ${count(cards.length, "visit")}${earlier ? `, ${number(earlier)} of them from earlier rounds` : ""}`;
}

function firstOf(cards) {
  const latest = cards.filter((card) => card.element.parentNode === cards[0].element.parentNode);
  return latest.find((card) => card.isOpen) ?? latest[0];
}

export class Rounds {
  element = h("div.stack");
  /** In the order in which they are shown. */
  cards = [];
  #byVisit = new Map();
  #sections = new Map();
  #last = null;

  constructor(search, zoneOf, answer, clips) {
    this.newCard = ([{ camera }]) => new Card(search, zoneOf(camera), answer, clips);
    this.element.addEventListener("focusin", () => (this.#last = this.focused));
  }

  get focused() {
    const element = document.activeElement.closest(".card");
    return this.cards.find((card) => card.element === element);
  }

  /** The top section's first card that has no answer, or else its first. */
  get first() {
    return firstOf(this.cards);
  }

  /** The same, leaving aside the alerts. */
  get firstOfRound() {
    return firstOf(this.cards.filter((card) => !alertRank(card)));
  }

  /** The newest alert that has no answer, or else the newest. */
  get alert() {
    return this.#sections.has(ALERTS) ? this.first : null;
  }

  cardOf(result) {
    return this.#byVisit.get(visitKeyOf(result));
  }

  /** Move the focus by some cards. From anywhere else, it comes back to where it was. */
  step(by) {
    const from = this.focused;
    const to = from ? this.cards[this.cards.indexOf(from) + by] : this.cards.includes(this.#last) ? this.#last : this.first;
    to?.element.focus();
  }

  /** Answer the card that has the focus, and go on to the next that has no answer. */
  answerFocused(verdict) {
    const card = this.focused;
    if (!card) return this.step(0);
    if (card.visit.every((result) => result.verdict)) return;
    card.give(verdict);
    // After the last alert it stays in sight of the next.
    const isNext = (each) => each.isOpen && (alertRank(each) || !alertRank(card));
    (this.cards.slice(this.cards.indexOf(card)).find(isNext) ?? card).element.focus();
  }

  show(visits, lastRound) {
    const focused = this.focused;
    this.#byVisit = new Map(visits.map((visit) => {
      const card = this.cardOf(visit[0]) ?? this.newCard(visit);
      card.show(visit);
      return [visitKeyOf(visit[0]), card];
    }));
    const byRound = Map.groupBy(this.#byVisit.values(), (card) => (alertRank(card) ? ALERTS : card.visit.at(-1).round));
    if (this.element.isConnected && byRound.get(ALERTS)?.length > this.cards.filter((card) => card.element.closest(".alerted")).length) {
      this.element.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS);
    }
    const rounds = [...new Set([lastRound, ...byRound.keys()])].sort((a, b) => b - a);
    this.#sections = new Map(rounds.map((round) => [round, this.#sections.get(round) ?? section(round)]));
    this.cards = rounds.flatMap((round) => {
      const isEarlier = (card) => card.visit[0].round < round;
      const cards = (byRound.get(round) ?? []).toSorted((a, b) => (round === ALERTS ? alertRank(b) - alertRank(a) : isEarlier(a) - isEarlier(b)));
      const { summary, cards: holder } = this.#sections.get(round);
      if (summary.textContent !== describe(cards, round)) summary.textContent = describe(cards, round);
      arrange(holder, cards.map((card) => card.element));
      return cards;
    });
    arrange(this.element, [...this.#sections.values()].map(({ element }) => element));
    if (focused && !this.focused) focused.element.focus();
  }
}
