// What a search looks for, and what it has cost.

import { h } from "../lib/dom.js";
import { bytes, duration, isolated, moment, number, some } from "../lib/format.js";
import { inWords } from "./description.js";
import { facts } from "./widgets.js";

function origin({ kind, camera, description }) {
  if (description) return `From a description: ${inWords(description)}`;
  if (kind === "sighting") return `From ${isolated(camera)}`;
  return `From ${kind === "image" ? "a photo" : "an embedding"}${camera ? ` at ${isolated(camera)}` : ""}`;
}

/** The limits on what a search shows. */
export function describeFilters(query, zoneOf) {
  const when = (time) => moment(time, zoneOf(query.camera));
  return [
    query.start && `not before ${when(query.start)}`,
    query.end && `not after ${when(query.end)}`,
    query.cameras && `only ${some(query.cameras, 3)}`,
  ].filter(Boolean);
}

export function describeQuery(query, zoneOf) {
  const when = (time, camera = query.camera) => moment(time, zoneOf(camera));
  const recordedAt = query.sighting?.camera;
  return [
    origin(query),
    query.time && when(query.time),
    query.recorded_time && `corrected from ${isolated(recordedAt)}, ${when(query.recorded_time, recordedAt)}`,
    query.target_time && `near ${when(query.target_time)}${query.tolerance_s ? ` ± ${duration(query.tolerance_s)}` : ""}`,
    ...describeFilters(query, zoneOf),
    query.evidence && `evidence from ${some(query.evidence, 3) || "no camera"}`,
  ].filter(Boolean).join(" · ");
}

export function costs({ cost, cameras_asked }, cameras, confirmed) {
  return facts("figures", [
    ["Rounds", number(cost.rounds)],
    ["Crops uploaded", number(cost.crops)],
    ["On the network", bytes(cost.bytes_up + cost.bytes_down)],
    ["Cameras asked", `${number(cameras_asked)} of ${number(Math.max(cameras, cameras_asked))}`],
    ["Confirmed visits", number(confirmed)],
  ]);
}
