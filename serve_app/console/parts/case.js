// The pieces of a case's page.

import { h } from "../lib/dom.js";
import { count, dayAndClock, isolated, moment, some } from "../lib/format.js";
import { playButton } from "../player/buttons.js";
import { button, crop, notice, row, table } from "./widgets.js";

export function visitCard(saved, matches, zoneOf, { enlarge, hasClip, play, editNote }) {
  const [first] = matches;
  const { camera, time, visit } = first;
  const note = saved.visit_notes[visit];
  const confirmers = [...new Set(matches.map((match) => match.confirmed_by).filter(Boolean))];
  const edit = button("", () => editNote(first), note ? "Edit note" : "Add note");
  edit.dataset.note = visit;
  return h("article.card", { "aria-label": `${camera}, ${moment(time, zoneOf(camera))}` },
    h("div.thumbs", {}, matches.map((match) => button(".thumb", () => enlarge(match), crop(match.image, "Enlarge this crop")))),
    h("div.about", {},
      h("div.line", {}, h("h3", { title: camera, dir: "auto" }, camera), hasClip(first) && playButton("Play", () => play(first))),
      h("small", {}, dayAndClock(time, zoneOf(camera))),
      confirmers.length > 0 && h("small", {}, `Confirmed by ${some(confirmers, 3)}`),
      note && h("p.written", {}, note),
      h("div.verdicts", {}, edit)));
}

/** Say which visits' clips could not be had, and why. `retry` is the control that asks for them again. */
export function lackingVideo({ missing_clips, clips }, retry) {
  const reasons = [...Map.groupBy(missing_clips, (each) => each.reason)];
  return reasons.length > 0 && notice(clips.length ? "warn" : "info",
    reasons.map(([reason, visits]) => h("p", {},
      `Video is lacking for ${count(visits.length, "visit")} at ${some([...new Set(visits.map((each) => each.camera))])}: ${reason}.`)),
    retry);
}

/** How far one of a case's searches got, as pairs for `facts`. */
export function coverage({ cost, searched_by, missing = [], not_recording = [] }, zoneOf) {
  const gap = ({ camera, start, end }) =>
    `${isolated(camera)}: ${moment(start, zoneOf(camera))} until ${end ? moment(end, zoneOf(camera)) : "the end of the search"}`;
  return [
    ["Search", `${count(cost.rounds, "round")} and ${count(cost.crops, "crop")}, by ${searched_by}`],
    missing.length > 0 && ["Did not answer", some(missing, 20)],
    not_recording.length > 0 && ["Recording gaps", not_recording.map(gap).join("\n")],
  ];
}

export function history(saved) {
  const rows = saved.history.toReversed().map(({ time, user, text }) => row(h("span.whole", {}, moment(time, saved.zone)), h("span.whole", {}, user), h("span.written", {}, text)));
  return table("History", ["When", "Who", "What"], h("tbody", {}, rows));
}
