// Saving a case. It holds the crops that this dialog shows, and no others.

import { path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { count, dayAndClock, isolated } from "../lib/format.js";
import { inTimeOrder, unseenOf, verdictOf, visitsOf } from "../lib/visits.js";
import { ask, crop, field, textInput } from "./widgets.js";

const MOVED_ON = "The search has moved on, so nothing was saved. Look at the crops that are confirmed now, then save again.";

export function saveCase(search, zoneOf) {
  const draft = (search.caseDraft ??= { title: search.reason.slice(0, 200), note: "" });
  const contents = h("div.stack.tight");
  let shown = [];

  function showConfirmed() {
    const before = shown;
    shown = inTimeOrder(search.confirmed);
    const leftOut = visitsOf(search.results).filter((visit) => verdictOf(visit) === "confirmed").flatMap(unseenOf).length;
    const picture = (result) => h(before.length && !before.includes(result) ? "span.thumb.new" : "span.thumb", {},
      crop(result.image, `${isolated(result.camera)}, ${dayAndClock(result.time, zoneOf(result.camera))}`));
    put(contents,
      h("p", {}, `The case keeps the query and ${count(shown.length, "confirmed crop")} until it is deleted.`,
        leftOut > 0 && ` It leaves out ${count(leftOut, "new crop")} on confirmed cards, not yet seen.`),
      shown.length > 0 && h("div.kept", { tabindex: 0, role: "group", "aria-label": "Confirmed crops" }, shown.map(picture)));
  }

  const remember = ({ target }) => (draft[target.name] = target.value);
  showConfirmed();
  const content = [
    contents,
    field("Title", textInput({ name: "title", maxlength: 200, value: draft.title, autofocus: true, oninput: remember })),
    field("Note (optional)", h("textarea", { name: "note", maxlength: 2000, rows: 3, oninput: remember }, draft.note)),
  ];
  ask("Save as a case", content, h("button.primary", {}, "Save case"), async (values, signal) => {
    const saved = await search.saveCase(values, shown, signal);
    if (!saved) {
      showConfirmed();
      throw new Error(MOVED_ON);
    }
    search.caseDraft = null;
    location.hash = path`#/case/${saved.case_id}`;
  });
}
