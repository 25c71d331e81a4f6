// Fields for a time and for cameras. In a form, one that is half filled in stops the form and says why.

import { arrange, h, icon, put } from "../lib/dom.js";
import { byName, isolated, zoneName } from "../lib/format.js";
import { instantsOf, wallTime, wholeSecond } from "../lib/zones.js";
import { button, field } from "./widgets.js";

/** What a time field holds when it shows `time`. */
export function typedTime(time, zone) {
  const text = wallTime(time, zone);
  return { text, choice: instantsOf(text, zone).indexOf(wholeSecond(time)) };
}

/**
 * A date and time on the clocks of `zoneOf()`. Return `{element, read, isValid, refresh}`: `read()`
 * gives it in UTC, or undefined; call `refresh()` when the zone changes. It keeps its state in `typed`.
 */
export function timeField(label, zoneOf, { typed = {}, onChange } = {}) {
  const input = h("input", { type: "datetime-local", step: 1, min: "1900-01-02T00:00", max: "2199-12-30T00:00", value: typed.text });
  const choice = h("select", { "aria-label": `${label}: which of the two` });
  const [zone, holder, fault] = [h("span"), h("div.bare"), h("small.fault")];
  const unfinished = () => input.validity.badInput || input.validity.rangeUnderflow || input.validity.rangeOverflow;
  const instants = () => (input.value && !unfinished() ? instantsOf(input.value, zoneOf()) : []);
  const instant = () => instants()[instants().length > 1 ? typed.choice : 0];
  const clear = button(".link", () => {
    input.value = "";
    input.focus();
    edited();
  }, "Clear");

  function problem() {
    if (unfinished()) return "Finish this date and time, down to the seconds.";
    if (!input.value || instant() !== undefined) return "";
    return instants().length ? "The clocks went back, so this time came twice. Choose which." : "The clocks went forward, and skipped this time.";
  }

  function refresh() {
    const both = instants();
    zone.textContent = zoneOf();
    arrange(holder, both.length > 1 ? [choice] : []);
    put(choice, h("option", { value: "" }, "Choose…"), both.map((each, index) =>
      h("option", { value: index, selected: index === typed.choice }, `${index ? "Second" : "First"} time (${zoneName(each, zoneOf())})`)));
    input.setCustomValidity(problem());
    const quiet = !problem() || (unfinished() && document.activeElement === input && !fault.firstChild);
    if (quiet) put(fault);
    else if (fault.firstChild?.data !== problem()) put(fault, problem(), " ", clear);
  }

  function edited() {
    Object.assign(typed, { text: input.value, choice: undefined });
    refresh();
    onChange?.();
  }

  input.oninput = edited;
  // A date that is typed only in part fires no input event.
  input.onkeyup = input.onblur = () => {
    const before = input.validity.customError;
    refresh();
    if (before !== input.validity.customError) onChange?.();
  };
  choice.onchange = () => {
    typed.choice = choice.value ? Number(choice.value) : undefined;
    refresh();
    onChange?.();
  };
  refresh();
  return {
    element: h("div.field", {}, field(label, input, zone), holder, fault),
    read: () => (instant() === undefined ? undefined : new Date(instant()).toISOString()),
    isValid: () => !problem(),
    refresh,
  };
}

/** One of `names`, or with `blank` as its text, none. */
export function cameraSelect(names, value, blank, onChange) {
  return h("select", { onchange: ({ target }) => onChange(target.value) },
    blank && h("option", { value: "" }, blank),
    names.toSorted(byName).map((name) => h("option", { value: name, selected: name === value }, name)));
}

/** Any of `names`, kept in the set `chosen`. Enter adds the one that the typed text picks out. */
export function cameraChips(names, chosen, label) {
  const list = h("datalist", { id: `cameras-${Math.random()}` }, names.toSorted(byName).map((value) => h("option", { value })));
  const input = h("input", { list: list.id, autocomplete: "off", placeholder: "Type a name, then Enter" });
  const [chips, fault] = [h("div.chips"), h("small.fault", { role: "status" })];

  function draw() {
    const remove = (name) => () => {
      chosen.delete(name);
      input.focus();
      draw();
    };
    put(chips, [...chosen].map((name) =>
      h("button.chip", { type: "button", "aria-label": `Remove ${name}`, onclick: remove(name) }, h("bdi", {}, name), icon("cross"))));
  }

  function complain(message) {
    input.setCustomValidity(message);
    put(fault, message);
  }

  function add() {
    const text = input.value.trim().toLowerCase();
    if (!text) return;
    const like = names.filter((name) => name.toLowerCase().includes(text));
    const name = like.find((each) => each === input.value) ?? like.find((each) => each.toLowerCase() === text) ?? (like.length === 1 && like[0]);
    if (!name) return complain(`${like.length ? `${like.length} cameras have` : "No camera has"} “${isolated(input.value)}” in ${like.length ? "their names" : "its name"}.`);
    chosen.add(name);
    input.value = "";
    draw();
  }

  input.oninput = ({ inputType = "insertReplacementText" }) => {
    complain("");
    if (inputType === "insertReplacementText") add(); // It was picked from the list.
  };
  input.onchange = add;
  input.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    add();
  };
  draw();
  return h("div.field", {}, field(label, input), list, fault, chips);
}
