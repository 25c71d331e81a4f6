// What a search looks for, and what it has cost.

import { h } from "../lib/dom.js";
import { bytes, duration, moment, number, some } from "../lib/format.js";
import { facts } from "./widgets.js";

export function describeQuery(query, zoneOf) {
  const when = (time) => moment(time, zoneOf(query.camera));
  return [
    query.camera ? `From ${query.camera}` : "From a photo",
    query.time && when(query.time),
    query.target_time && `near ${when(query.target_time)}${query.tolerance_s ? ` ± ${duration(query.tolerance_s)}` : ""}`,
    query.start && `not before ${when(query.start)}`,
    query.end && `not after ${when(query.end)}`,
    query.cameras && `only ${some(query.cameras, 3)}`,
    query.evidence && `evidence from ${some(query.evidence, 3) || "no camera"}`,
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
