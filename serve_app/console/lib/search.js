// An open search in the browser. Verdicts show at once, and reach the site in order.

import { call, path } from "./api.js";

export const LIKELY = 0.5;
const FIELDS = { confirmed: "confirm", rejected: "reject", null: "undo" };

/** Group results by visit, in order of their best result. */
export function visitsOf(results) {
  return [...Map.groupBy(results, (result) => `${result.camera}\n${result.visit}`).values()];
}

/** Confirmed if any of the results is, rejected if all are, and otherwise null. */
export function verdictOf(results) {
  if (results.some((result) => result.verdict === "confirmed")) return "confirmed";
  return results.every((result) => result.verdict === "rejected") ? "rejected" : null;
}

/** The likeliest result's probability, or null where the site model gives none. */
export function probabilityOf(results) {
  const known = results.map((result) => result.probability).filter((value) => value != null);
  return known.length ? Math.max(...known) : null;
}

export const inTimeOrder = (items) => items.toSorted((a, b) => new Date(a.time) - new Date(b.time));

export class Search {
  #queue = Promise.resolve();
  #undoable = [];

  /** `onChange(results)` is called with the results whose verdict changed. */
  constructor(detail, onChange) {
    Object.assign(this, detail, { onChange, url: path`/v1/searches/${detail.search_id}` });
  }

  get canUndo() {
    return this.#undoable.length > 0;
  }

  /** Give results a verdict; null takes theirs back. */
  answer(results, verdict) {
    const before = results.map((result) => [result, result.verdict]);
    this.#undoable.push(before);
    return this.#set(results.map((result) => [result, verdict])).catch((error) => {
      this.#undoable = this.#undoable.filter((step) => step !== before);
      throw error;
    });
  }

  /** Take back the last answer, and return the results that it was about. */
  async undo() {
    const step = this.#undoable.pop() ?? [];
    if (step.length) await this.#set(step);
    return step.map(([result]) => result);
  }

  /** Fetch the next round, and return its results. */
  async nextRound(refresh) {
    const { results, ...summary } = await this.inTurn(() =>
      call("POST", `${this.url}/rounds`, { after: this.last_round.round, refresh }));
    this.last_round = summary;
    this.results.push(...results);
    return results;
  }

  /** Run `work` once all earlier requests about this search have ended. */
  inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #set(changes) {
    const before = changes.map(([result]) => [result, result.verdict]);
    const body = { confirm: [], reject: [], undo: [] };
    for (const [{ camera, id }, verdict] of changes) body[FIELDS[verdict ?? null]].push({ camera, id });
    this.#show(changes);
    await this.inTurn(() => call("POST", `${this.url}/answers`, body)).catch((error) => {
      this.#show(before);
      throw error;
    });
  }

  #show(changes) {
    for (const [result, verdict] of changes) result.verdict = verdict;
    this.onChange(changes.map(([result]) => result));
  }
}
