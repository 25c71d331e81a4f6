// What the admin's pages share.

import { h } from "../lib/dom.js";
import { ask } from "../parts/widgets.js";

const TABS = { users: "Users", audit: "Audit log", erasure: "Erasure", model: "Site model", plan: "Floor plan" };

/** Edits that are not saved yet, by what they are of. They outlast a visit to another page. */
export const drafts = new Map();
addEventListener("beforeunload", (event) => drafts.size && event.preventDefault());

export function adminPage(current, tools, ...content) {
  return h("div.page", {},
    h("nav.tabs", { "aria-label": "Admin" }, Object.entries(TABS).map(([name, text]) =>
      h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, text))),
    h("div.line.wrap", {}, h("h1.grow", {}, TABS[current]), tools),
    content);
}

export const panel = (title, tools, ...content) =>
  h("section.panel.stack", { "aria-label": title }, h("div.line.wrap", {}, h("h2.grow", {}, title), tools), content);

/** Ask before `work(signal)`, which cannot be taken back. */
export const confirmFirst = (question, warning, action, work) =>
  ask(question, h("p", {}, warning), h("button.danger", {}, action), (_, signal) => work(signal));

/** A text input that offers `choices`, and takes any other text too. */
export function suggesting(name, choices, attributes = {}) {
  const id = `choices-of-${name}`;
  return [
    h("input", { name, list: id, autocomplete: "off", dir: "auto", ...attributes }),
    h("datalist", { id }, choices.map((value) => h("option", { value }))),
  ];
}
