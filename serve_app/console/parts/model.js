// The site model: its age and its check, and how the site's own fitting is going.

import { h } from "../lib/dom.js";
import { count, duration, moment, secondsBetween } from "../lib/format.js";
import { facts } from "./widgets.js";

const STATES = { on: "On", paused: "Paused by an admin", off: "Off in the site's settings" };
const ENDINGS = { declined: "Declined", failed: "Failed" };

const age = (time) => duration(Math.max(secondsBetween(time, new Date()), 0));

function describeCheck(check) {
  if (!check) return "None";
  const rival = check.current == null ? "" : ` and ${check.current.toFixed(3)} for the model before`;
  return [h(check.passed ? "span.tag.good" : "span.tag.bad", {}, check.passed ? "Passed" : "Failed"),
    ` Scored ${check.score.toFixed(3)} on ${count(check.objects, "held-out object")},`
    + ` against ${check.appearance.toFixed(3)} for appearance alone${rival}.`];
}

export const clockOffset = (seconds) => `${duration(seconds)} ${seconds > 0 ? "ahead" : "behind"}`;

export function modelPanel({ model, fitting, zone }, link, title = "Site model") {
  const { state, running, last, previous } = fitting;
  return h("section.panel.stack.tight", { "aria-label": title }, h("div.line", {}, h("h2", {}, title), link), facts("list", [
    ["In use", model ? `${model.version}, from ${count(model.sightings, "sighting")}` : "None: appearance alone"],
    model && ["Age", h("time", { datetime: model.since, title: moment(model.since, zone) }, age(model.since))],
    model && ["Check", describeCheck(model.check)],
    model && ["Probabilities", model.calibrated ? "Stated" : "None: the model is not calibrated"],
    previous && ["Model before", previous],
    ["Self-fitting", `${STATES[state]}${running ? ". A fit is running." : ""}`],
    last && last.outcome !== "accepted" && ["Latest fit", `${ENDINGS[last.outcome]} ${age(last.ended)} ago. ${last.reason}`],
  ]));
}
