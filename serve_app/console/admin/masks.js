// Drawing privacy masks over a frame. A corner is [x, y], in fractions of the frame.

import { h, put, svg } from "../lib/dom.js";
import { arrowStep, drag } from "../lib/gestures.js";
import { button } from "../parts/widgets.js";

const [MOST_MASKS, MOST_CORNERS] = [32, 100];
const KEY_STEP = 0.005;
const THINNEST = 0.005;
const SNAP = 0.015;

const inFrame = (point) => point.map((value) => Math.round(Math.min(Math.max(value, 0), 1) * 1e4) / 1e4);
/** A mask that is dragged close to an edge is meant to leave no strip there. */
const snapped = (value) => (Math.abs(value - Math.round(value)) < SNAP ? Math.round(value) : value);
const rectangle = ([left, top], [right, bottom]) => [[left, top], [right, top], [right, bottom], [left, bottom]];
const between = (a, b) => inFrame(a.map((value, axis) => (value + b[axis]) / 2));

/** Return `{stage, tools, set}`. `onChange(masks)` follows each edit; `set(masks)` shows others. */
export function maskEditor(picture, onChange) {
  const shapes = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" });
  const [handles, chooser] = [h("div"), h("div.chips", { role: "group", "aria-label": "Masks" })];
  const stage = h("div.masking", {}, picture, shapes, handles);
  const add = button("", () => begin(rectangle([0.35, 0.35], [0.65, 0.65]), 0), "Add a mask");
  const remove = button("", removeChosen, "Remove the mask");
  let [masks, chosen] = [[], -1];

  function pointOf({ clientX, clientY }) {
    const { left, top, width, height } = stage.getBoundingClientRect();
    return inFrame([(clientX - left) / width, (clientY - top) / height].map(snapped));
  }

  /** Handles come in pairs: a corner, then the middle of the side that follows it. */
  function drawShapes() {
    put(shapes, masks.map((corners, index) =>
      svg("polygon", { points: corners.join(" "), class: index === chosen && "active", "data-index": index })));
    masks[chosen]?.forEach((corner, index, corners) => {
      [corner, between(corner, corners[(index + 1) % corners.length])].forEach(([x, y], half) =>
        Object.assign(handles.children[2 * index + half].style, { left: `${100 * x}%`, top: `${100 * y}%` }));
    });
  }

  function draw(focusedCorner) {
    put(handles, (masks[chosen] ?? []).map((_, index) => [
      h("button.handle", { type: "button", "aria-label": `Corner ${index + 1}`, onpointerdown: (down) => dragCorner(down, index), onkeydown: (event) => keyCorner(event, index) }),
      h("button.handle.middle", { type: "button", "aria-label": `Add a corner after corner ${index + 1}`, title: "Add a corner", onclick: () => addCorner(index) }),
    ]));
    put(chooser, masks.map((_, index) =>
      h("button.chip", { type: "button", "aria-pressed": String(index === chosen), onclick: () => choose(index, 0) }, `Mask ${index + 1}`)));
    [add.disabled, remove.disabled] = [masks.length >= MOST_MASKS, !masks[chosen]];
    drawShapes();
    handles.children[2 * focusedCorner]?.focus({ preventScroll: true });
  }

  function choose(index, focusedCorner) {
    chosen = index;
    draw(focusedCorner);
  }

  function change(next) {
    masks = next;
    onChange(masks);
  }

  function reshape(corners) {
    change(masks.with(chosen, corners));
    drawShapes();
  }

  function begin(corners, focusedCorner) {
    change([...masks, corners]);
    choose(masks.length - 1, focusedCorner);
  }

  function removeChosen() {
    change(masks.toSpliced(chosen, 1));
    choose(-1);
    add.focus();
  }

  function addCorner(index) {
    const corners = masks[chosen];
    if (corners.length >= MOST_CORNERS) return;
    change(masks.with(chosen, corners.toSpliced(index + 1, 0, between(corners[index], corners[(index + 1) % corners.length]))));
    draw(index + 1);
  }

  const dragCorner = (down, index) => drag(down, (event) => reshape(masks[chosen].with(index, pointOf(event))));

  function keyCorner(event, index) {
    const [corners, step] = [masks[chosen], arrowStep(event, KEY_STEP)];
    if (step) {
      reshape(corners.with(index, inFrame(corners[index].map((value, axis) => value + step[axis]))));
    } else if (["Delete", "Backspace"].includes(event.key) && corners.length > 3) {
      change(masks.with(chosen, corners.toSpliced(index, 1)));
      draw(index % (corners.length - 1));
    }
  }

  shapes.onpointerdown = (down) => {
    const [start, count] = [pointOf(down), masks.length];
    choose(Number(down.target.dataset.index ?? -1));
    if (count >= MOST_MASKS) return;
    drag(down, (event) => {
      const end = pointOf(event);
      if (end.some((value, axis) => Math.abs(value - start[axis]) < THINNEST)) return;
      if (masks.length === count) begin(rectangle(start, end));
      else reshape(rectangle(start, end));
    });
  };

  function set(next) {
    masks = next;
    choose(Math.min(chosen, masks.length - 1));
  }

  return { stage, tools: h("div.line.wrap", {}, h("div.grow", {}, chooser), add, remove), set };
}
