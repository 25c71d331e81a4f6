// A search's follow: how it stands, its controls, and where the target may be seen next.

import { get } from "../lib/api.js";
import { h, keptChildren, put } from "../lib/dom.js";
import { allAlerts, followOf, follows, isRunning, overhear, readFollows } from "../lib/follows.js";
import { chance, clock, count, dayAndClock, isolated, moment, some } from "../lib/format.js";
import { keepFresh } from "../lib/refresh.js";
import { markSeen } from "./alert-tray.js";
import { ENDS, askToFollow, askToStop, signalOptions, timeLeft } from "./follow-controls.js";
import { button, key, notice } from "./widgets.js";

const NEXT_EVERY_MS = 15_000;

const troubles = ({ paused, missing, waiting, budget }) => [
  paused && notice("warn", h("strong", {}, "No alerts for now: "), paused),
  missing.length > 0 && notice("warn", h("strong", {}, `${count(missing.length, "camera")} not watching: `),
    `${some(missing)}. Each catches up when it returns.`),
  waiting > 0 && notice("info", `${count(waiting, "likely visit")} still to come. At most ${count(budget, "alert")} are sent in a minute.`),
];

function nextPlaces({ camera, time, places }, zoneOf) {
  if (!camera) return null;
  const place = ({ camera, probability, earliest, latest }) => h("li", {},
    h("strong", { dir: "auto" }, camera), " ", h("span.chance", {}, chance(probability)),
    h("small.block", {}, `${clock(earliest, zoneOf(camera))} to ${clock(latest, zoneOf(camera))}`));
  return [
    h("div", {}, h("h3", {}, "Where next"), h("small", {}, `Last seen at ${isolated(camera)}, ${dayAndClock(time, zoneOf(camera))}`)),
    places.length ? h("ol", { "aria-label": "Where next" }, places.map(place)) : h("p.muted", {}, "The site cannot tell."),
  ];
}

export class FollowPanel {
  element = h("section.panel.stack.tight.follow", { "aria-label": "Follow" });
  #parts = keptChildren(this.element);
  #left = h("span.tag");
  #ask = button("", () => this.ask());
  /** For the page's heading: the time left, and the button that starts the follow or renews it. */
  control = [this.#left, this.#ask];
  #next = h("div.next");
  #said = h("span.unseen", { role: "alert" });
  #inView = false;
  #asked = { trail: null, times: 0 };

  /** `onPlaces(places)` is called with the cameras that are likeliest to see the target next. */
  constructor(search, site, user, signal, onPlaces) {
    Object.assign(this, { search, site, user, onPlaces });
    const watcher = new IntersectionObserver((entries) => {
      this.#inView = entries.at(-1).isIntersecting;
      this.#see();
    });
    watcher.observe(this.element);
    const ticking = setInterval(() => isRunning(this.follow) && timeLeft(this.follow, this.#left), 1000);
    signal.addEventListener("abort", () => [watcher.disconnect(), clearInterval(ticking), this.overhearing?.abort()]);
    document.addEventListener("visibilitychange", () => this.#see(), { signal });
    follows.addEventListener("change", () => this.draw(), { signal });
    follows.addEventListener("alert", ({ detail }) => this.#take(detail), { signal });
    for (const alert of allAlerts()) this.#take(alert); // One may have come since the search was read.
    keepFresh(NEXT_EVERY_MS, signal, () => this.#readNext(), () => {});
    readFollows().catch(() => {});
  }

  get follow() {
    return followOf(this.search.search_id);
  }

  /** Whoever has the search open may start a follow. Only the owners and admins may change it. */
  get mayChange() {
    const { follow, search, user } = this;
    return !isRunning(follow) || user.role === "admin" || [search.owner, follow.owner].includes(user.name);
  }

  ask() {
    if (this.mayChange) askToFollow(this.search, this.follow, this.site.zone);
  }

  draw() {
    const { follow, search } = this;
    const running = isRunning(follow);
    const label = running ? "Renew" : "Follow";
    if (this.#ask.firstChild?.data !== label) put(this.#ask, label, key("F"));
    [this.element.hidden, this.#left.hidden, this.#ask.hidden] = [!follow, !running, !this.mayChange];
    if (running) timeLeft(follow, this.#left);
    const hadFocus = this.element.contains(document.activeElement);
    this.#parts(follow ? [
      running ? [`running ${follow.reason}`, () => this.#heading(follow)] : [`ended ${follow.ends}`, () => this.#ending(follow)],
      running && [JSON.stringify([follow.paused, follow.missing, follow.waiting]), () => h("div.bare", {}, troubles(follow))],
      running && ["next", () => this.#next],
      ["said", () => this.#said],
    ] : []);
    if (hadFocus && !this.element.contains(document.activeElement)) this.#ask.focus();
    this.#overhear(running && ![search.owner, follow.owner, ...search.shared_with].includes(this.user.name));
    this.#see();
    const trail = running && search.revision;
    if (trail === this.#asked.trail) return;
    this.#asked.trail = trail;
    this.#readNext().catch(() => {}); // It is read again soon.
  }

  #heading(follow) {
    return h("div.line.wrap", {},
      h("h2", {}, "Following"),
      h("small.grow", { dir: "auto", title: follow.reason }, follow.reason !== this.search.reason && follow.reason),
      signalOptions(), this.mayChange && button(".quiet", () => askToStop(follow), "Stop following"));
  }

  #ending({ ended, ends }) {
    return h("div.line.wrap", {}, h("h2", {}, "No longer following"),
      h("small.grow", {}, `${ENDS[ended]}, ${moment(ends, this.site.zone)}.`));
  }

  async #take({ search_id, result }) {
    if (search_id !== this.search.search_id || this.search.has(result)) return;
    await this.search.takeAlert(result).catch(() => {}); // The next read has it too.
    if (!this.search.has(result)) return;
    put(this.#said, `Alert: a possible match at ${isolated(result.camera)}, ${clock(result.time, this.site.zoneOf(result.camera))}`);
  }

  #see() {
    if (this.#inView && !document.hidden) markSeen(this.search.search_id);
  }

  #overhear(wanted) {
    if (wanted === Boolean(this.overhearing)) return;
    this.overhearing?.abort();
    this.overhearing = wanted ? new AbortController() : null;
    if (wanted) overhear(this.search.search_id, this.overhearing.signal, (alert) => this.#take(alert));
  }

  async #readNext() {
    const times = ++this.#asked.times;
    const next = isRunning(this.follow) ? await get(`${this.search.url}/next`) : { places: [] };
    if (times !== this.#asked.times) return;
    put(this.#next, nextPlaces(next, this.site.zoneOf));
    this.onPlaces(next.places);
  }
}
