// The one model of an open search. The page draws it, and changes it only through its methods.
//
// A result's `verdict` is the operator's answer, and `stored` is the site's. Answers that the site
// has not acknowledged wait in the tab's storage, so they outlive a reload. Each request names the
// revision that it follows: one that is repeated or late changes nothing, and when the search has
// moved on elsewhere, the model reads it again.

import { call, creator, get, path } from "./api.js";
import { actingFor } from "./identity.js";
import { keyOf, refOf, withVerdict } from "./visits.js";

const FIELDS = { confirmed: "confirm", rejected: "reject", null: "undo" };
const MOST_UNDOS = 200;
/** The searches that have a request under way, by id. They go on after their page is left. */
const working = new Map();

const prefix = () => `search ${actingFor()} `;
const recall = (name) => ({ unsent: [], history: [], ...JSON.parse(sessionStorage[name] ?? "{}") });

export class Search {
  results = [];
  /** The site's refusal of the unsent answers, if it has refused them. */
  failure = null;
  /** How many crops others have answered or fetched since this page last said so. */
  changedElsewhere = 0;
  /** What was typed for a case that is not saved yet. */
  caseDraft = null;
  onChange = () => {};

  #byKey = new Map();
  #unsent;
  #history;
  #storedAs;
  #queue = Promise.resolve();
  #createCase = creator("/v1/cases");

  /** Read a search, and send what this tab had left unsent. */
  static async open(id) {
    const search = working.get(id) ?? new Search(id);
    await search.#inTurn(() => search.#read()).catch((error) => {
      if (error.status === 404) search.#forget();
      throw error;
    });
    search.send().catch(() => {}); // It stays in `failure`.
    return search;
  }

  /** Send the answers that were waiting when the tab was reloaded, whichever page it shows. */
  static sendLeftOvers() {
    const waiting = Object.keys(sessionStorage).filter((name) => name.startsWith(prefix()) && recall(name).unsent.length);
    return Promise.all(waiting.map(async (name) => (await Search.open(name.slice(prefix().length))).send()));
  }

  static allSent = () => Promise.all([...working.values()].map((search) => search.#queue));
  static anyUnsent = () => [...working.values()].some((search) => search.unsentCount);

  constructor(id) {
    Object.assign(this, { search_id: id, url: path`/v1/searches/${id}` });
    this.#storedAs = prefix() + id;
    const { unsent, history } = recall(this.#storedAs);
    [this.#unsent, this.#history] = [new Map(unsent), history];
  }

  get canUndo() {
    return this.#history.length > 0;
  }

  get unsentCount() {
    return this.#unsent.size;
  }

  isUnsent(result) {
    return this.#unsent.has(result.key);
  }

  has(result) {
    return this.#byKey.has(keyOf(result));
  }

  /** Show an alert's crop at once, and then read what else it has changed. */
  takeAlert(result) {
    return this.#inTurn(async () => {
      if (this.has(result)) return;
      if (result.image) this.#hold([...this.results, { ...result, stored: result.verdict }]);
      await this.#read();
    });
  }

  /** Give results a verdict; null takes theirs back. Call `send` afterwards. */
  answer(results, verdict) {
    const changing = results.filter((result) => result.verdict !== verdict && this.#byKey.has(result.key));
    if (!changing.length) return;
    this.#history = [...this.#history, { verdict, before: changing.map((result) => [result.key, result.verdict]) }].slice(-MOST_UNDOS);
    this.#give(changing.map((result) => [result, verdict]));
  }

  /** Take back the last answer, except where someone has replaced it since. Return one of its results. */
  undo() {
    const { verdict, before = [] } = this.#history.pop() ?? {};
    const held = before.map(([key, earlier]) => [this.#byKey.get(key), earlier]).filter(([result]) => result);
    this.#give(held.filter(([result]) => result.verdict === verdict));
    return held[0]?.[0];
  }

  /** Resolve once the site has every answer given so far. */
  send() {
    return this.#inTurn(() => this.#sendAll());
  }

  /** Give up the answers that the site has refused. */
  discard() {
    this.#history = this.#history.filter(({ before }) => !before.some(([key]) => this.#unsent.has(key)));
    for (const result of this.results) result.verdict = result.stored;
    this.#unsent.clear();
    this.failure = null;
    this.#changed();
  }

  /** Fetch the round after the one that is showing, unless someone else already has. */
  nextRound(refresh, signal) {
    const after = this.last_round.round;
    return this.#inTurn(async () => {
      await this.#sendAll();
      if (this.last_round.round !== after) return;
      const reply = await this.#unlessMovedOn(call("POST", `${this.url}/rounds`, { after, refresh }, { repeatable: true, signal }));
      if (!reply) return;
      const { results, revision, ...summary } = reply;
      const undisturbed = revision === this.revision + 1;
      this.last_round = summary;
      this.#hold([...this.results, ...results.map((result) => ({ ...result, stored: result.verdict }))]);
      if (undisturbed) this.revision = revision;
      else await this.#read();
    });
  }

  /** Save exactly `matches`, as a new case or to the one that was reopened. Return null if they are no longer what is confirmed. */
  saveCase(fields, matches, signal) {
    return this.#inTurn(async () => {
      await this.#sendAll();
      const body = { ...fields, search_id: this.search_id, matches: matches.map(refOf) };
      return this.#unlessMovedOn(this.case_id
        ? call("POST", path`/v1/cases/${this.case_id}/matches`, body, { repeatable: true, signal })
        : this.#createCase(body, signal));
    });
  }

  stop(signal) {
    return this.#inTurn(async () => {
      await call("DELETE", this.url, undefined, { signal });
      this.#forget();
    });
  }

  get confirmed() {
    return withVerdict(this.results, "confirmed");
  }

  /** Run `work` once all earlier requests about this search have ended. */
  #inTurn(work) {
    const done = this.#queue.then(work);
    const queue = done.catch(() => {}).then(() => this.#queue === queue && working.delete(this.search_id));
    this.#queue = queue;
    working.set(this.search_id, this);
    return done;
  }

  async #unlessMovedOn(request) {
    try {
      return await request;
    } catch (error) {
      if (error.status !== 409) throw error;
      await this.#read();
      return null;
    }
  }

  async #sendAll() {
    if (this.failure) {
      this.failure = null;
      this.#changed();
    }
    try {
      while (this.#unsent.size) await this.#sendBatch([...this.#unsent]);
    } catch (error) {
      this.failure = error;
      this.#changed();
      throw error;
    }
  }

  async #sendBatch(batch) {
    const body = { revision: this.revision, confirm: [], reject: [], undo: [] };
    for (const [key, { verdict }] of batch) body[FIELDS[verdict]].push(refOf(this.#byKey.get(key)));
    const info = await this.#unlessMovedOn(call("POST", `${this.url}/answers`, body, { patient: true }));
    if (info) this.revision = info.revision;
    for (const [key, entry] of batch) {
      const result = this.#byKey.get(key);
      if (info) result.stored = entry.verdict;
      if (result?.stored === entry.verdict && this.#unsent.get(key) === entry) this.#unsent.delete(key);
    }
    this.#changed();
  }

  async #read() {
    const known = this.revision !== undefined;
    const read = (images) => get(`${this.url}?images=${images}`, { patient: known, signal: null });
    let detail = await read(!known);
    if (known && detail.results.some((result) => !this.#byKey.has(keyOf(result)))) detail = await read(true);
    const { results, query_image, ...rest } = detail;
    Object.assign(this, rest, { query_image: query_image ?? this.query_image });
    this.#hold(results.map((result) => {
      const held = this.#byKey.get(keyOf(result));
      const isNewAlert = !held && result.alert && !result.verdict;
      if (known && !isNewAlert && held?.stored !== result.verdict && !this.#unsent.has(held?.key)) this.changedElsewhere++;
      return Object.assign(held ?? result, { stored: result.verdict });
    }));
  }

  /** Make these the search's results. One that is left out has been erased, or has expired. */
  #hold(results) {
    for (const result of results) {
      result.key ??= keyOf(result);
      result.verdict = this.isUnsent(result) ? this.#unsent.get(result.key).verdict : result.stored;
    }
    [this.results, this.#byKey] = [results, new Map(results.map((result) => [result.key, result]))];
    for (const key of this.#unsent.keys()) if (!this.#byKey.has(key)) this.#unsent.delete(key);
    this.#changed();
  }

  #give(changes) {
    for (const [result, verdict] of changes) {
      result.verdict = verdict;
      this.#unsent.set(result.key, { verdict });
    }
    this.#changed();
  }

  #changed() {
    sessionStorage[this.#storedAs] = JSON.stringify({ unsent: [...this.#unsent], history: this.#history });
    this.onChange();
  }

  #forget() {
    this.#unsent.clear();
    delete sessionStorage[this.#storedAs];
  }
}
