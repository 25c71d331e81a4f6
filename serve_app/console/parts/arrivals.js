// How many sightings have arrived that a search has not taken in, and the way to take them in.

import { get } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { clock, count } from "../lib/format.js";
import { keepFresh } from "../lib/refresh.js";
import { button, key, once } from "./widgets.js";

const EVERY_MS = 10000;

/** Return `{element, onRound}`. It keeps its size, so that nothing moves under the pointer. */
export function arrivals(search, zone, takeIn, signal) {
  const words = h("span.grow", {}, "Counting new sightings…");
  const take = button("", once(takeIn), "Take in", key("T"));
  let [latest, round] = [null, null];

  async function read() {
    const asked = (latest = get(`${search.url}/arrivals`, { signal }));
    const { sightings, since, missing } = await asked;
    if (asked !== latest) return;
    put(words, sightings ? h("strong", {}, count(sightings, "new sighting")) : "No new sightings", ` since ${clock(since, zone)}`,
      missing.length > 0 && `, with ${count(missing.length, "camera")} not counted`);
  }

  const report = (error) => error && put(words, "New sightings cannot be counted now");

  function onRound() {
    if (round === search.last_round.round) return;
    round = search.last_round.round;
    read().catch(report);
  }

  keepFresh(EVERY_MS, signal, read, report);
  return { element: h("section.panel.arrivals", { "aria-label": "New sightings" }, words, take), onRound };
}
