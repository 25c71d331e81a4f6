// What a search looks for, what it has cost, and what its last round has to say.

import { h } from "../lib/dom.js";
import { bytes, count, duration, moment, number, some } from "../lib/format.js";
import { button, facts, notice } from "./widgets.js";

export function describeQuery(query, zoneOf) {
  const when = (time) => moment(time, zoneOf(query.camera));
  return [
    query.camera ? `From ${query.camera}` : "From a photo",
    query.time && when(query.time),
    query.target_time && `near ${when(query.target_time)}${query.tolerance_s ? ` ± ${duration(query.tolerance_s)}` : ""}`,
    query.start && `not before ${when(query.start)}`,
    query.end && `not after ${when(query.end)}`,
    query.cameras && `only ${some(query.cameras, 3)}`,
  ].filter(Boolean).join(" · ");
}

export function costs({ cost, cameras_asked }, cameras, confirmed) {
  return facts("figures", [
    ["Rounds", number(cost.rounds)],
    ["Crops uploaded", number(cost.crops)],
    ["On the network", bytes(cost.bytes_up + cost.bytes_down)],
    ["Cameras asked", `${number(cameras_asked)} of ${number(cameras)}`],
    ["Confirmed visits", number(confirmed)],
  ]);
}

function gaps(notRecording, zoneOf) {
  const line = ({ camera, start, end }) => h("li", {},
    `${camera}: from ${moment(start, zoneOf(camera))} ${end ? `to ${moment(end, zoneOf(camera))}` : "until now"}`);
  return h("details", {},
    h("summary", {}, `${count(notRecording.length, "gap")} in the recording could hide a match`),
    h("ul", {}, notRecording.map(line)));
}

export function notices(round, zoneOf, refresh) {
  const { missing, not_recording, exhausted, likely_match_remains } = round;
  const later = button(".link", refresh, "Take in newer sightings");
  return [
    missing.length > 0 && notice("warn", h("strong", {}, `${count(missing.length, "camera")} did not answer: `),
      `${some(missing)}. Each rejoins the search when it returns.`),
    not_recording.length > 0 && notice("warn", gaps(not_recording, zoneOf)),
    exhausted && notice("info", h("strong", {}, "Nothing is left. "), "Every sighting that passes the filters has been shown. ", later),
    !exhausted && likely_match_remains === false
      && notice("info", h("strong", {}, "No likely match remains"), " beyond those shown. ", later),
  ];
}
