// "Narrow the search": the target time, the time window, the cameras and the strategy.

import { h } from "../lib/dom.js";
import { endOfSecond } from "../lib/zones.js";
import { cameraChips, timeField } from "./inputs.js";
import { field } from "./widgets.js";

const TOLERANCES = [["60", "1 minute"], ["300", "5 minutes"], ["1800", "30 minutes"], ["7200", "2 hours"]];
const STRATEGIES = {
  "default": "Looks, movement and your answers (best)",
  "appearance": "Looks alone",
  "pattern-ce": "Looks, with equal crops from each camera",
  "st-reid": "Looks and travel times, with equal crops",
  "oe": "Looks and learned movement, with equal crops",
  "oc": "Looks, with more crops from likely cameras",
  "oc+oe": "Looks and learned movement, likely cameras first",
  "time-constrained": "Closest to the target time, likely cameras first",
};

/** Return `{element, read, refresh}` for a draft's `narrowing`. `read(origin)` gives its part of the request. */
export function narrowing(site, state, zoneOf) {
  const select = (name, options) => h("select", { onchange: ({ target }) => (state[name] = target.value) },
    options.map(([value, text]) => h("option", { value, selected: value === state[name] }, text)));
  const times = [["Target time", state.target], ["From", state.start], ["Until", state.end]]
    .map(([label, typed]) => timeField(label, zoneOf, { typed }));
  const [target, start, end] = times;
  state.strategy ??= site.strategy;

  function read(origin) {
    if (start.read() > end.read()) throw new Error("“Until” is earlier than “From”, so nothing could be found.");
    if (state.confined && !state.cameras.size) throw new Error("Choose the cameras that evidence may come from.");
    return {
      target_time: target.read(),
      tolerance_s: target.read() && Number(state.tolerance),
      start: start.read(),
      end: endOfSecond(end.read()),
      cameras: state.cameras.size ? [...state.cameras] : undefined,
      evidence: state.confined ? [...state.cameras, ...origin] : undefined,
      strategy: state.strategy,
    };
  }

  const element = h("details", { open: state.open, ontoggle: () => (state.open = element.open) },
    h("summary", {}, "Narrow the search"),
    h("div.stack", {},
      h("div.pair", {}, target.element, field("Give or take", select("tolerance", TOLERANCES))),
      h("div.pair", {}, start.element, end.element),
      cameraChips(site.cameras.map(({ name }) => name), state.cameras, "Only these cameras"),
      h("label.option", {},
        h("input", { type: "checkbox", checked: state.confined, onchange: ({ target: box }) => (state.confined = box.checked) }),
        "Take no evidence from other cameras",
        h("small", {}, "It finds less, but can be shared with a user who sees only these and the query's camera.")),
      field("Strategy", select("strategy", site.strategies.map((name) => [name, STRATEGIES[name] ?? name])),
        "Only the first says how likely a match is.")));
  return { element, read, refresh: () => times.forEach((time) => time.refresh()) };
}
