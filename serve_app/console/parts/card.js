// One visit's crops from one round, with the buttons that answer for them.

import { h, icon, put } from "../lib/dom.js";
import { chance, clock, day, duration, moment, secondsBetween } from "../lib/format.js";
import { LIKELY, inTimeOrder, probabilityOf, verdictOf } from "../lib/search.js";
import { button, crop, dialog, facts } from "./widgets.js";

const LABELS = { confirmed: "Confirmed", rejected: "Rejected", null: "Possible match" };

/** Show one crop large. With `answer`, it can be judged apart from its visit. */
export function inspect(result, zone, answer) {
  const judge = (close, verdict) => () => {
    close();
    answer([result], verdict);
  };
  dialog(result.camera, (close) => h("div.stack", {},
    h("div.inspect", {}, crop(result.image, "The crop, enlarged"), facts("list", [
      ["Status", LABELS[result.verdict]],
      ["Local time", moment(result.time, zone)],
      ["UTC", moment(result.time, "UTC")],
      result.probability != null && ["Chance of a match", chance(result.probability)],
      ["Sighting", result.id],
      result.source && ["Footage", result.source],
      result.offset_s != null && ["Place in the footage", duration(result.offset_s)],
    ])),
    h("div.actions", {}, button("", close, "Close"), answer && [
      button(".no", judge(close, "rejected"), icon("cross"), "Reject this crop"),
      button(".yes", judge(close, "confirmed"), icon("check"), "Confirm this crop"),
    ])));
}

function likelihood(results) {
  const probability = probabilityOf(results);
  if (probability === null) return h("span.chance", {}, `Rank ${results[0].rank}`);
  return h(probability >= LIKELY ? "span.chance.likely" : "span.chance", {}, `${chance(probability)} likely`);
}

function sinceQuery(query, time) {
  if (!query.time) return null;
  const seconds = secondsBetween(query.time, time);
  return `${duration(seconds)} ${seconds < 0 ? "before" : "after"} the query`;
}

/** Return `{element, results, update}`. `answer(results, verdict)` records a verdict. */
export function card(results, query, zone, answer) {
  const ordered = inTimeOrder(results);
  const { camera, time } = ordered[0];
  const thumbs = ordered.map((result) =>
    button(".thumb", () => inspect(result, zone, answer), crop(result.image, `Enlarge the crop of ${clock(result.time, zone)}`)));
  const status = h("span.status");
  const buttons = h("div.verdicts");
  const give = (verdict) => () => {
    element.focus({ preventScroll: true });
    answer(results, verdict);
  };
  const element = h("article.card", { tabindex: -1, "aria-label": `${camera}, ${moment(time, zone)}` },
    h("div.thumbs", {}, thumbs),
    h("div.line", {}, status, likelihood(results)),
    h("h3", { title: camera }, camera),
    h("small", {}, h("time", { datetime: time, title: moment(time, zone) }, `${day(time, zone)}, ${clock(time, zone)}`)),
    h("small", {}, sinceQuery(query, time)),
    buttons);

  function update() {
    const verdict = verdictOf(results);
    element.dataset.verdict = verdict ?? "";
    status.textContent = LABELS[verdict];
    thumbs.forEach((thumb, index) => (thumb.dataset.verdict = ordered[index].verdict ?? ""));
    put(buttons, verdict ? button("", give(null), icon("undo"), "Undo") : [
      button(".yes", give("confirmed"), icon("check"), "Confirm"),
      button(".no", give("rejected"), icon("cross"), "Reject"),
    ]);
  }

  update();
  return { element, results, update };
}
