// Visits in order of time, under their dates, with the wait between each and the next.

import { h, keptChildren } from "../lib/dom.js";
import { clock, date, duration, secondsBetween, zoneName } from "../lib/format.js";
import { inTimeOrder, verdictOf, withVerdict } from "../lib/visits.js";
import { crop } from "./widgets.js";

const LABELS = { query: "Query", confirmed: "Confirmed", possible: "Possible match" };
const MARKS = { query: "Q", possible: "?" };

/** The query and these visits as stops: `{kind, camera, time, image, result, step}`. */
export function stopsOf({ query, query_image }, visits) {
  const stops = visits.map((visit) => {
    const verdict = verdictOf(visit);
    const [result] = inTimeOrder(withVerdict(visit, verdict));
    return { camera: result.camera, time: result.time, image: result.image, result, kind: verdict ?? "possible" };
  });
  if (query.time) stops.push({ kind: "query", camera: query.camera, time: query.time, image: query_image });
  const ordered = inTimeOrder(stops);
  ordered.filter((stop) => stop.kind === "confirmed").forEach((stop, index) => (stop.step = index + 1));
  return ordered;
}

/** Return `{element, show(stops)}`. `onPick(result)` is called with the stop that is pressed. `control` goes beside the heading. */
export function timeline(zoneOf, onPick, control) {
  const list = h("ol.timeline", { "aria-label": "Visits in order of time" });
  const none = h("p.muted", {}, "Visits appear here in order of time, as you confirm them.");
  const draw = keptChildren(list);
  const dateOf = (stop) => stop && date(stop.time, zoneOf(stop.camera));

  function item(stop, previous) {
    const { kind, camera, time, image, result } = stop;
    const wait = previous && ` · +${duration(secondsBetween(previous.time, time))}`;
    const content = [
      h(`span.step.${kind}`, { "aria-hidden": "true" }),
      image && crop(image, ""),
      h("span.what", {}, h("strong", { dir: "auto" }, camera ?? "Unknown camera"), h("small", {}, LABELS[kind], wait)),
      h("time.when", { datetime: time }, clock(time, zoneOf(camera)), h("small", {}, zoneName(time, zoneOf(camera)))),
    ];
    return h("li", {},
      dateOf(stop) !== dateOf(previous) && h("h3", {}, dateOf(stop)),
      result ? h("button.stop", { type: "button", onclick: () => onPick(result) }, content) : h("div.stop", {}, content));
  }

  function show(stops) {
    const nameOf = (stop) => stop && `${stop.camera}\n${stop.result?.id}`;
    const entries = stops.map((stop, index) =>
      [`${stop.kind}\n${nameOf(stop)}\n${nameOf(stops[index - 1])}`, () => item(stop, stops[index - 1])]);
    draw(entries).forEach((element, index) => {
      const [mark, text] = [element.querySelector(".step"), String(stops[index].step ?? MARKS[stops[index].kind])];
      if (mark.textContent !== text) mark.textContent = text;
    });
    none.hidden = stops.length > 0;
  }

  const element = h("section.panel.stack.tight.trail", { "aria-label": "Timeline" },
    h("div.line", {}, h("h2", {}, "Timeline"), control), h("div", { tabindex: 0, role: "group", "aria-label": "Visits" }, none, list));
  return { element, show };
}
