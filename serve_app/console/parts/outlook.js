// Where a search stands: what it has found, what may be left, and what it could not see.

import { h } from "../lib/dom.js";
import { reopenDraftOf } from "../lib/draft.js";
import { chance, count, isolated, moment, some } from "../lib/format.js";
import { colourBlind } from "./description.js";
import { describeFilters } from "./summary.js";
import { button, notice } from "./widgets.js";

function gaps(notRecording, zoneOf) {
  const line = ({ camera, start, end }) => h("li", {},
    `${isolated(camera)}: from ${moment(start, zoneOf(camera))} ${end ? `to ${moment(end, zoneOf(camera))}` : "until now"}`);
  return h("details", {},
    h("summary", {}, `${count(notRecording.length, "gap")} in the recording could hide a match`),
    h("ul", {}, notRecording.map(line)));
}

/** What the latest round could not see or could not state. Answers do not change it. */
export function warnings({ missing, not_recording, colour_blind, why_no_probability }, zoneOf) {
  return [
    missing.length > 0 && notice("warn", h("strong", {}, `${count(missing.length, "camera")} did not answer: `),
      `${some(missing)}. Each rejoins the search when it returns.`),
    not_recording.length > 0 && notice("warn", gaps(not_recording, zoneOf)),
    colourBlind(colour_blind),
    why_no_probability && notice("warn", h("strong", {}, "No probabilities: "),
      `some or all of these may be strangers. ${why_no_probability}`),
  ];
}

function finds({ confirmed, likely }) {
  if (confirmed) return `Found: ${count(confirmed, "confirmed visit")}${likely ? `, and ${count(likely, "likely one")} to check` : ""}.`;
  return likely > 0 && `${count(likely, "likely match", "likely matches")} to check.`;
}

function blindSpots({ missing, not_recording }) {
  const unrecorded = [...new Set(not_recording.map((gap) => gap.camera))];
  const spots = [
    missing.length > 0 && `${some(missing, 3)}, which did not answer`,
    unrecorded.length > 0 && `the times when ${some(unrecorded, 3)} did not record`,
  ].filter(Boolean);
  return spots.length > 0 && `That leaves out ${spots.join(", and ")}.`;
}

/** Why a search has shown no crop at all. */
export function nothingPasses({ search_id, query, last_round }, site, refresh) {
  const filters = describeFilters(query, site.zoneOf);
  const searched = site.cameras.filter(({ name }) => (query.cameras ?? query.evidence)?.includes(name) ?? true);
  const latest = Math.max(...searched.map((camera) => Date.parse(camera.last_sighting) || -Infinity));
  const [blind, reopen] = [blindSpots(last_round), reopenDraftOf(search_id)];
  return notice("warn",
    h("strong", {}, filters.length ? "No sighting passes the filters, so nothing was compared. " : "There are no sightings to compare. "),
    filters.length > 0 && `They are: ${filters.join("; ")}. `,
    Number.isFinite(latest) && `The latest sighting on the cameras searched is from ${moment(latest, site.zoneOf(query.camera))}. `,
    blind && [h("strong", {}, blind), " "],
    reopen && [button(".link", reopen, "Change the search"), " "],
    button(".link", refresh, "Take in newer sightings"));
}

/** `visits` counts the confirmed and the likely. A find leads, so that "no more" never reads as "none". */
export function outlook(round, visits, refresh) {
  const { exhausted, likely_match_remains, remaining_probability: remaining } = round;
  const found = finds(visits);
  const over = exhausted || likely_match_remains === false;
  if (!over && remaining == null) return null;
  const [lead, ...rest] = [
    found,
    exhausted && (found ? "There is nothing more to show." : "Nothing is left."),
    exhausted && "Every sighting that passes the filters has been shown.",
    !exhausted && over && (found ? "Another is unlikely." : "No likely match remains beyond those shown."),
    !over && !found && "A match may still come.",
    !exhausted && remaining != null
      && `After round ${round.round}, the chance of ${found ? "another" : "a"} match among the sightings not yet shown is ${chance(remaining)}.`,
  ].filter(Boolean);
  const blind = blindSpots(round);
  return notice("info", h("strong", {}, lead), ` ${rest.join(" ")} `, blind && [h("strong", {}, blind), " "],
    over && button(".link", refresh, "Take in newer sightings"));
}
