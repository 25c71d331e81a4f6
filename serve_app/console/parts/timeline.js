// Visits in order of time, with the wait between each and the next.

import { h } from "../lib/dom.js";
import { clock, day, duration, secondsBetween } from "../lib/format.js";
import { inTimeOrder, verdictOf, visitsOf } from "../lib/search.js";
import { crop } from "./widgets.js";

const LABELS = { query: "Query", confirmed: "Confirmed", possible: "Possible match" };

/** The query and the visits of `results` as stops: `{kind, camera, time, image, result}`. */
export function stopsOf({ query, query_image }, results) {
  const stops = visitsOf(results).map((visit) => {
    const confirmed = verdictOf(visit) === "confirmed";
    const [result] = inTimeOrder(confirmed ? visit.filter((one) => one.verdict === "confirmed") : visit);
    return { ...result, result, kind: confirmed ? "confirmed" : "possible" };
  });
  if (query.time) stops.push({ kind: "query", camera: query.camera, time: query.time, image: query_image });
  const ordered = inTimeOrder(stops);
  ordered.filter((stop) => stop.kind === "confirmed").forEach((stop, index) => (stop.step = index + 1));
  return ordered;
}

export const timelinePanel = (content) =>
  h("section.panel.stack.tight.trail", { "aria-label": "Timeline" }, h("h2", {}, "Timeline"), content);

export function timeline(stops, zoneOf, onPick) {
  if (!stops.length) return h("p.muted", {}, "Visits appear here in order of time, as you confirm them.");
  const items = stops.map(({ kind, camera, time, image, step, result }, index) => {
    const zone = zoneOf(camera);
    const content = [
      h(`span.step.${kind}`, { "aria-hidden": "true" }, step ?? (kind === "query" ? "Q" : "?")),
      image && crop(image, ""),
      h("span.what", {}, h("strong", {}, camera ?? "Unknown camera"), h("small", {}, LABELS[kind])),
      h("span.when", {}, clock(time, zone),
        h("small", {}, index ? `+${duration(secondsBetween(stops[index - 1].time, time))}` : day(time, zone))),
    ];
    return h("li", {}, result
      ? h("button.stop", { type: "button", onclick: () => onPick(result) }, content)
      : h("div.stop", {}, content));
  });
  return h("ol.timeline", { "aria-label": "Visits in order of time" }, items);
}
