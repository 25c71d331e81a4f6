// A photo with the box around its target: dragged, typed, or one of those that the detector offers.

import { h, put } from "../lib/dom.js";
import { button, field } from "./widgets.js";

const EDGES = ["Left", "Top", "Right", "Bottom"];
const SMALLEST_BOX = 8;
/** A pointer that moves less than this on the screen has clicked, and not dragged. */
const SMALLEST_DRAG = 6;

const areaOf = ([left, top, right, bottom]) => (right - left) * (bottom - top);

/** Lay an element over a box, in a parent that shows a picture of `size`. */
export function placeBox(element, box, size) {
  const [left, top, right, bottom] = box.map((value, edge) => (100 * value) / size[edge % 2]);
  element.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
}

/**
 * Return `{stage, edges, offer(boxes), set(box)}`. It sets `photo.box`, or null if the button `clearLabel`
 * is pressed, and calls `onBox()`.
 */
export function boxEditor(photo, onBox, clearLabel) {
  const { size, picture } = photo;
  const outline = h("div.box");
  const offers = h("div.bare");
  const inputs = EDGES.map((_, edge) => h("input", { type: "number", min: 0, max: size[edge % 2] }));
  const whole = button("", () => set(null), clearLabel);
  const stage = h("div.stage", {}, picture, outline, offers);
  const usable = (box) => box[2] - box[0] >= SMALLEST_BOX && box[3] - box[1] >= SMALLEST_BOX
    && box.every((value, edge) => value >= 0 && value <= size[edge % 2]);
  let offered = [];

  function draw() {
    outline.hidden = !photo.box;
    whole.ariaDisabled = !photo.box;
    if (photo.box) placeBox(outline, photo.box, size);
    for (const [element, box] of offered) element.ariaPressed = String(box) === String(photo.box);
  }

  const fillEdges = () => inputs.forEach((input, edge) => (input.value = photo.box?.[edge] ?? ""));

  function set(box, typed = false) {
    photo.box = box;
    if (!typed) fillEdges();
    draw();
    onBox();
  }

  function pixel({ clientX, clientY }) {
    const { x, y, width, height } = picture.getBoundingClientRect();
    return [(clientX - x) / width, (clientY - y) / height]
      .map((share, axis) => Math.round(Math.min(1, Math.max(0, share)) * size[axis]));
  }

  stage.onpointerdown = (down) => {
    const [[x0, y0], before] = [pixel(down), photo.box];
    stage.onpointermove = (event) => {
      if (event.buttons !== 1) return;
      const moved = Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY);
      if (moved < SMALLEST_DRAG && !stage.hasPointerCapture(event.pointerId)) return;
      stage.setPointerCapture(event.pointerId);
      const [x1, y1] = pixel(event);
      const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
      set(usable(box) ? box : before);
    };
  };
  stage.onpointerup = stage.onpointercancel = () => (stage.onpointermove = null);
  stage.style.setProperty("--aspect", size[0] / size[1]);

  function offer(boxes) {
    offered = boxes.filter(usable).toSorted((a, b) => a[0] - b[0]).map((box, index) => {
      const element = h("button.offer", { type: "button", "aria-label": `Box ${index + 1} from the left`, onclick: () => set(box) });
      placeBox(element, box, size);
      // A small box must not be buried under a large one.
      element.style.zIndex = boxes.filter((other) => areaOf(other) > areaOf(box)).length;
      return [element, box];
    });
    put(offers, offered.map(([element]) => element));
    draw();
  }

  const edges = h("div.edges", {
    oninput: () => {
      const box = inputs.map((input) => input.valueAsNumber);
      if (usable(box)) set(box, true);
    },
    // Numbers that make no box must not stay as if they were in use.
    onfocusout: ({ relatedTarget }) => edges.contains(relatedTarget) || fillEdges(),
  }, EDGES.map((edge, index) => field(edge, inputs[index])), whole);
  fillEdges();
  draw();
  return { stage, edges, offer, set };
}
