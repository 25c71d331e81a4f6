// A table that shows a long list a page at a time.

import { h, put } from "../lib/dom.js";
import { number } from "../lib/format.js";
import { patch } from "../lib/refresh.js";
import { button, table } from "./widgets.js";

/**
 * Return `{element, filter, show}`. `show(items)` keeps the page, and any cell that looks the same.
 * `filter` is an input for the caller to place; it keeps the items whose `textOf` holds its text.
 */
export function pagedTable({ label, headers, toRow, textOf, none, size = 50 }) {
  const [body, place] = [h("tbody"), h("small.grow")];
  let [all, first] = [[], 0];
  const turn = (pages) => (event) => event.currentTarget.ariaDisabled !== "true" && draw(first + pages * size);
  const [back, on] = [button("", turn(-1), "Previous"), button("", turn(1), "Next")];
  const pager = h("div.line.pager", {}, place, back, on);
  const hint = `Filter ${label.toLowerCase()}`;
  const filter = h("input.filter", { type: "search", placeholder: hint, "aria-label": hint, dir: "auto", oninput: () => draw(0) });

  function draw(from) {
    const wanted = filter.value.trim().toLowerCase();
    const items = wanted ? all.filter((item) => textOf(item).toLowerCase().includes(wanted)) : all;
    first = Math.max(0, Math.min(from, size * Math.floor((items.length - 1) / size)));
    const rows = items.slice(first, first + size).map(toRow);
    const nothing = h("tr", {}, h("td.muted", { colspan: headers.length }, wanted ? "Nothing matches the filter." : none));
    patch(body, rows.length ? rows : [nothing]);
    pager.hidden = items.length <= size;
    put(place, `${number(first + 1)} to ${number(first + rows.length)} of ${number(items.length)}`);
    [back.ariaDisabled, on.ariaDisabled] = [first === 0, first + size >= items.length];
  }

  function show(items) {
    all = items;
    draw(first);
  }

  return { element: h("div.stack.tight", {}, table(label, headers, body), pager), filter, show };
}
