// A camera's health, in a word and with its cause.

import { h } from "../lib/dom.js";

const WELL = { paused: ["warn", "Paused"], starting: ["warn", "Connecting"], recording: ["good", "Recording"] };

/** Return `[tone, word]`. A camera that does not answer has no count of sightings. */
export function healthOf({ sightings, problem, source_state }) {
  if (sightings == null) return ["bad", "Down"];
  if (problem) return ["bad", "Fault"];
  return WELL[source_state] ?? ["good", "Healthy"];
}

export function health(camera) {
  const [tone, word] = healthOf(camera);
  return [h(`span.tag.${tone}`, {}, word), camera.problem && h("small.block", { dir: "auto" }, camera.problem)];
}
