// The one model of the start page: all that has been chosen or typed for a new search.

import { creator, newId } from "./api.js";

let draft = null;

const blank = () => ({
  id: newId(),
  /** The id of the search that it became. */
  started: null,
  create: creator("/v1/searches"),
  /** The panel that is showing, and where the camera's browser is. */
  source: null,
  browsing: { camera: "", until: {} },
  /** Null, `{description}`, or `{photo}` or `{sighting}` with its own `camera` and `time`. Times are as `timeField` keeps them. */
  query: null,
  reason: "",
  narrowing: { open: false, target: {}, tolerance: "60", start: {}, end: {}, cameras: new Set(), confined: false, strategy: null },
});

/** Return the draft for this visit to the page. One that became a search comes back only with Back. */
export function openDraft() {
  if (!draft || (draft.started && history.state?.draft !== draft.id)) draft = blank();
  history.replaceState({ draft: draft.id }, "");
  return draft;
}

/** Go to the start page, with a new draft for a photo's query. */
export function startFrom(query, reason = "") {
  draft = { ...blank(), source: "Photo", query, reason };
  location.hash = "#/";
}

/** If this tab started the search `id`, return a function that goes back to its form. */
export function reopenDraftOf(id) {
  if (draft?.started !== id) return null;
  return () => {
    draft.started = null;
    location.hash = "#/";
  };
}
