// The player: one visit's clip, or those of a route one after another.
//
// A visit is given as one of its sightings, `{camera, id, time, image, playback_url}`. Options:
// - `zoneOf(camera)`
// - `reason`: offered for a search that starts from a frame
// - `urlOf(sighting)`: where its clip is, by default at its camera
// - `atSighting`: start just before the sighting, and not at the start of its visit

import { get, path, wasCancelled } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { clock, date, exactClock, zoneName } from "../lib/format.js";
import { button, crop, dialog, empty, loading, once, toast } from "../parts/widgets.js";
import { recorderLink } from "./buttons.js";
import { ClipVideo } from "./clip-video.js";
import { controls } from "./controls.js";
import { scene } from "./scene.js";

/** How long a route stays on a visit that has no clip. */
const NO_CLIP_MS = 2500;
const LEAD_S = 1;
const CANNOT_PLAY = "This browser cannot play the clip, which is H.264 video.";
const KEYS = [["Space", "play or pause"], ["← →", "a frame; ten with Shift"], ["Esc", "close"]];
const VISIT_KEYS = { PageUp: -1, PageDown: 1 };

const atCamera = ({ camera, id }) => path`/v1/cameras/${camera}/clip?id=${id}`;
const sentence = (text) => text.replace(/[^.!?]$/, "$&.");

class Player {
  #bar = controls();
  #screen = h("div.screen");
  #about = h("div.stack.tight");
  #tools = h("div.stack.tight.boxing");
  #showing = new AbortController();
  #number = 0;

  constructor(sightings, options, close, signal) {
    Object.assign(this, { sightings, options, signal });
    this.stops = sightings.length > 1 ? sightings.map((sighting, number) => this.#stop(sighting, number)) : [];
    const keys = this.stops.length ? [...KEYS, ["PgUp PgDn", "another visit"]] : KEYS;
    this.element = h("div.stack.tight", {},
      h("div.watch", {}, h("div.stack.tight", {}, this.#screen, this.#bar.element), h("div.stack", {}, this.#about, this.#tools)),
      this.stops.length > 0 && h("ol.stops", { "aria-label": "Visits of the route" }, this.stops.map((stop) => h("li", {}, stop))),
      h("div.line", {}, h("p.keys", {}, keys.map(([name, meaning]) => h("span", {}, h("kbd", {}, name), meaning))),
        button("", once(close), "Close")));
    addEventListener("keydown", (event) => this.#onKey(event), { signal });
    this.#show(0, { passing: true });
  }

  #stop({ camera, time, image }, number) {
    const zone = this.options.zoneOf(camera);
    return button(".stop", () => this.#show(number), image && crop(image, ""),
      h("span.what", {}, h("strong", { dir: "auto" }, camera), h("small", {}, `${clock(time, zone)} ${zoneName(time, zone)}`), h("small.lack")));
  }

  #onKey(event) {
    if (event.target.closest("dialog.lock")) return;
    const by = VISIT_KEYS[event.key];
    if (!by || !this.stops.length || event.ctrlKey) return this.#bar.onKey(event);
    event.preventDefault();
    if (this.sightings[this.#number + by] && !event.repeat) this.#show(this.#number + by);
  }

  /** Play a visit, or its part from `start`. If the route is only `passing`, it goes on where there is no clip. */
  async #show(number, { start, passing = false } = {}) {
    this.#showing.abort();
    this.#showing = new AbortController();
    this.#number = number;
    const signal = AbortSignal.any([this.#showing.signal, this.signal]);
    const sighting = this.sightings[number];
    const url = (this.options.urlOf?.(sighting) || atCamera(sighting)) + (start ? path`&start=${start}` : "");
    const retry = button("", () => this.#show(number, { start }), "Try again");
    this.stops.forEach((stop, each) => (stop.ariaCurrent = each === number ? "step" : null));
    this.stops[number]?.scrollIntoView({ block: "nearest", inline: "nearest" });
    this.stops[number]?.querySelector(".lack").replaceChildren();
    this.#lay(null, loading());
    try {
      const clip = await get(url, { signal });
      this.#play(clip, !start && this.options.atSighting, signal);
    } catch (error) {
      if (wasCancelled(error)) return;
      this.#lack(error.message, error.status !== 404 && retry);
      if (passing) setTimeout(() => signal.aborted || this.#goOn(), NO_CLIP_MS);
    }
  }

  #goOn() {
    if (this.sightings[this.#number + 1]) this.#show(this.#number + 1, { passing: true });
  }

  #lack(why, action) {
    this.#lay(null, empty("camera", "No clip", h("p", { role: "alert" }, sentence(why)), action));
    this.stops[this.#number]?.querySelector(".lack").replaceChildren("No clip");
  }

  #play(clip, atSighting, signal) {
    const zone = this.options.zoneOf(clip.camera);
    const part = (start, label) => start && button("", () => this.#show(this.#number, { start }), label);
    const video = new ClipVideo(clip, {
      change: () => {
        view.draw();
        this.#bar.draw(showTime(video.time));
      },
      end: () => (clip.later ? this.#show(this.#number, { start: clip.later, passing: true }) : this.#goOn()),
      fault: () => this.#lack(CANNOT_PLAY),
    }, signal);
    const view = scene(video, { zone, reason: this.options.reason }, this.#bar.focus);
    const showTime = this.#lay(video, view.picture, view.tools, [part(clip.earlier, "Earlier in this visit"), part(clip.later, "Later in this visit")]);
    if (atSighting && clip.seen_at_s !== null) video.goTo(video.indexAt(clip.seen_at_s - LEAD_S));
    video.play();
  }

  /** Fill the screen and the side for the present visit. Return a function that shows a time, and gives its text. */
  #lay(video, picture, tools, parts) {
    const sighting = this.sightings[this.#number];
    const zone = this.options.zoneOf(sighting.camera);
    const [time, day] = [h("time.now"), h("small")];
    const showTime = (instant) => {
      time.dateTime = new Date(instant).toISOString();
      day.textContent = `${date(instant, zone)}, ${zoneName(instant, zone)}`;
      return (time.textContent = exactClock(instant, zone));
    };
    if ([this.#screen, this.#about, this.#tools].some((each) => each.contains(document.activeElement))) this.#bar.focus();
    showTime(sighting.time);
    put(this.#screen, picture);
    put(this.#tools, tools);
    put(this.#about,
      h("div.chosen", {}, sighting.image && crop(sighting.image, "The subject"),
        h("div.grow", {}, h("h3", { dir: "auto" }, sighting.camera), time, day)),
      parts, recorderLink(sighting));
    this.#bar.use(video);
    return showTime;
  }
}

function open(title, sightings, options) {
  dialog(title, (close, signal) => new Player(sightings, options, close, signal).element).classList.add("player");
}

export const playVisit = (sighting, options) => open("Clip", [sighting], options);

/** `sightings` are one of each visit, in order of time. */
export function playRoute(sightings, options) {
  if (sightings.length) open("Route", sightings, options);
  else toast("There is no route yet. It is made of the confirmed visits.");
}

/** The sightings for `playRoute` among a timeline's stops: the confirmed ones, and the query's if it is stored. */
export function routeOf({ query }, stops) {
  return stops.flatMap(({ kind, result, image, time }) => {
    if (kind === "query") return query.sighting ? [{ ...query.sighting, image, time: query.recorded_time ?? time }] : [];
    return kind === "confirmed" ? [result] : [];
  });
}
