// A description: choosing its colours from swatches, and showing it in words and as a figure.

import { h, svg } from "../lib/dom.js";
import { some } from "../lib/format.js";
import { crop, notice } from "./widgets.js";

const COLOURS = {
  black: "#1b1c20", white: "#ffffff", grey: "#8b8f96", red: "#d0272d", orange: "#f08022", yellow: "#f5d22e",
  green: "#2e9447", blue: "#2b62c9", purple: "#7d3fb0", pink: "#f29ac0", brown: "#7d5230",
};
const PARTS = { people: { top: "Top", bottom: "Bottom" }, vehicles: { colour: "Colour" } };
const SHAPES = {
  top: "M22 26h20l12 8 4 26-8 1-4-19v26H18V42l-4 19-8-1 4-26z",
  bottom: "M18 68h28l2 54H36l-4-36-4 36H16z",
  colour: "M4 76V64l8-3 7-12h24l9 12 8 3v12z",
};
const LACKS = {
  "no colour": ["No colour at", "as in infrared. Someone who fits can be missed there."],
  "no colour at times": ["No colour at some times at", "as in infrared at night. Someone who fits can be missed then."],
  "no crops": ["No crops are kept at", "so results from there have no picture to check."],
};

export function inWords({ top, bottom, colour }) {
  return [top && `${top} top`, bottom && `${bottom} bottom`, colour && `${colour} vehicle`].filter(Boolean).join(", ");
}

export function figure(description) {
  const shape = (part) => svg("path", { d: SHAPES[part], fill: COLOURS[description[part]] ?? "none", "stroke-dasharray": description[part] ? null : "3 3" });
  const circle = (cx, cy, r) => svg("circle", { cx, cy, r, class: "plain" });
  return svg("svg", { class: "crop figure", viewBox: "0 0 64 128", role: "img", "aria-label": inWords(description) },
    description.colour ? [shape("colour"), circle(17, 76, 6), circle(47, 76, 6)] : [circle(32, 15, 9), shape("bottom"), shape("top")]);
}

/** What stands for a query in a heading: its crop, or its description's figure. */
export const queryPicture = ({ query, query_image }) => (query.description ? figure(query.description) : crop(query_image, "The query"));

/** Return `{element, show(description)}`. `onChange` gets the description, or null if it has no colour. */
export function swatches(site, onChange) {
  const parts = Object.entries(PARTS[site.subject]);
  const inputs = () => [...element.querySelectorAll("input")];

  function onchange() {
    const chosen = inputs().filter((input) => input.checked && input.value).map((input) => [input.name, input.value]);
    onChange(chosen.length ? Object.fromEntries(chosen) : null);
  }

  const swatch = (name, value) => h("label.swatch", {},
    h("input", { type: "radio", name, value }),
    svg("svg", { viewBox: "0 0 32 32", "aria-hidden": "true" },
      svg("circle", { cx: 16, cy: 16, r: 15, fill: COLOURS[value] ?? "none", "stroke-dasharray": value ? null : "3 3" })),
    value || "any");
  const group = ([name, label]) => h("fieldset.swatches", {}, h("legend", {}, label),
    h("div", {}, [...(parts.length > 1 ? [""] : []), ...Object.keys(COLOURS)].map((value) => swatch(name, value))));
  const element = h("div.stack", { onchange }, parts.map(group),
    h("p.muted", {}, "Many will fit. Confirm the one you mean, and the search goes on for that one alone."));
  const show = (description) => inputs().forEach((input) => (input.checked = input.value === (description?.[input.name] ?? "")));
  return { element, show };
}

/** A notice of the cameras at which a round could not go by colour, if there are any. */
export function colourBlind(lacks) {
  const lines = Object.entries(LACKS).map(([lack, [lead, rest]]) => {
    const cameras = Object.keys(lacks).filter((camera) => lacks[camera] === lack);
    return cameras.length > 0 && h("p", {}, h("strong", {}, `${lead} ${some(cameras)}, `), rest);
  });
  return lines.some(Boolean) && notice("warn", lines);
}
