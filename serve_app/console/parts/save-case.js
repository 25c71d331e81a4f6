// Saving a case, or adding to one that was reopened. It takes the crops that this dialog shows, and no others.

import { path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { count, dayAndClock, isolated } from "../lib/format.js";
import { inTimeOrder, unseenOf, verdictOf, visitsOf } from "../lib/visits.js";
import { ask, crop, field, notice, textInput } from "./widgets.js";

const MOVED_ON = "The search has moved on, so nothing was saved. Look at the crops that are confirmed now, then save again.";

/** A reopened case's answers are the search's first round. */
const isFromCase = (search, { round }) => search.case_id && round === 1;

export const reopenedNotice = ({ case_id }) => case_id && notice("info",
  "This search reopens ", h("a", { href: path`#/case/${case_id}` }, "a case"), ", whose answers are round 1. The case changes only when you add to it.");

/** Where a reopened case has its own copy of the clip of a result, or of the query, which has no visit. */
export function clipInCase(search, result) {
  const kept = result.visit ? isFromCase(search, result) && result.verdict === "confirmed" : search.case_id;
  return kept && path`/v1/cases/${search.case_id}/clip?visit=${result.visit ?? "query"}`;
}

export function saveCase(search, zoneOf) {
  const draft = (search.caseDraft ??= { title: search.reason.slice(0, 200), note: "" });
  const contents = h("div.stack.tight");
  let shown = [];

  function showConfirmed() {
    const before = shown;
    shown = inTimeOrder(search.confirmed);
    const leftOut = visitsOf(search.results).filter((visit) => verdictOf(visit) === "confirmed").flatMap(unseenOf).length;
    const isNew = (result) => (before.length ? !before.includes(result) : search.case_id && !isFromCase(search, result));
    const picture = (result) => h(isNew(result) ? "span.thumb.new" : "span.thumb", {},
      crop(result.image, `${isolated(result.camera)}, ${dayAndClock(result.time, zoneOf(result.camera))}`));
    put(contents,
      h("p", {}, search.case_id
        ? `The case will hold ${count(shown.length, "confirmed crop")} from this search. If you took a confirmation back, that crop is removed.`
        : `The case keeps the query and ${count(shown.length, "confirmed crop")} until it is deleted.`,
        leftOut > 0 && ` It leaves out ${count(leftOut, "new crop")} on confirmed cards, not yet seen.`),
      shown.length > 0 && h("div.kept", { tabindex: 0, role: "group", "aria-label": "Confirmed crops" }, shown.map(picture)));
  }

  const remember = ({ target }) => (draft[target.name] = target.value);
  showConfirmed();
  const naming = [
    field("Title", textInput({ name: "title", maxlength: 200, value: draft.title, autofocus: true, oninput: remember })),
    field("Note (optional)", h("textarea", { name: "note", maxlength: 2000, rows: 3, oninput: remember }, draft.note)),
  ];
  const [title, content, action] = search.case_id ? ["Add to the case", contents, "Update case"] : ["Save as a case", [contents, naming], "Save case"];
  ask(title, content, h("button.primary", {}, action), async (values, signal) => {
    const saved = await search.saveCase(values, shown, signal);
    if (!saved) {
      showConfirmed();
      throw new Error(MOVED_ON);
    }
    search.caseDraft = null;
    location.hash = path`#/case/${saved.case_id}`;
  });
}
