// A drawing of the site that can be dragged and zoomed, over its floor plan if it has one.
// A point is [x, y] in the cameras' unit, with y downwards.

import { get } from "../lib/api.js";
import { h, put, svg } from "../lib/dom.js";
import { arrowStep, drag } from "../lib/gestures.js";
import { bounds } from "../lib/layout.js";
import { iconButton } from "./widgets.js";

const [MARGIN, PLAN_MARGIN] = [36, 16];
const ZOOM = 1.6;
let fetched = {};

/** The top left and the bottom right of a plan; none if there is no plan. */
export const cornersOf = (plan) => (plan ? [[plan.extent[0], -plan.extent[3]], [plan.extent[2], -plan.extent[1]]] : []);

async function pictureOf(plan) {
  if (!plan.image && fetched.id !== plan.id) fetched = await get("/v1/plan");
  return plan.image ?? (fetched.id === plan.id ? fetched.image : null);
}

export class Viewport {
  size = [0, 0];
  view = null;
  /** Whether the user has moved it. Until then, whoever draws chooses the view. */
  moved = false;
  #corners;
  #marks = svg("g");
  #picture = svg("image", { class: "plan", preserveAspectRatio: "none" });

  /** `draw()` returns the marks. `whole()` returns the points that "Show all cameras" takes in. */
  constructor(plan, draw, whole) {
    Object.assign(this, { draw });
    this.#corners = cornersOf(plan);
    this.canvas = svg("svg", { role: "img", tabindex: 0 }, plan && this.#picture, this.#marks);
    this.frame = h("div.map", {}, this.canvas);
    this.tools = h("div.tools", {},
      iconButton("plus", "Zoom in", () => this.move({ scale: this.view.scale * ZOOM })),
      iconButton("minus", "Zoom out", () => this.move({ scale: this.view.scale / ZOOM })),
      iconButton("frame", "Show all cameras", () => this.move(this.fitting(whole()))));
    this.canvas.onpointerdown = (event) => this.pan(event);
    this.canvas.onkeydown = (event) => {
      const step = arrowStep(event, 30);
      if (!step) return;
      event.stopPropagation();
      this.#shift(this.view.centre, step);
    };
    new ResizeObserver(([{ contentRect }]) => {
      this.size = [contentRect.width, contentRect.height];
      this.redraw();
    }).observe(this.frame);
    // Without its picture, the map is still right.
    if (plan) pictureOf(plan).then((image) => image && this.#picture.setAttribute("href", `data:image/webp;base64,${image}`), () => {});
  }

  /** Where a point is drawn, in pixels. */
  at = (point) => point.map((value, axis) => Math.round((value - this.view.centre[axis]) * this.view.scale + this.size[axis] / 2));

  shows = (point) => this.at(point).every((value, axis) => value >= 0 && value <= this.size[axis]);

  pointUnder({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return [clientX - left, clientY - top].map((value, axis) => (value - this.size[axis] / 2) / this.view.scale + this.view.centre[axis]);
  }

  /** The name of the nearest of `points`, a Map, if the pointer is within `reach` pixels of it. */
  nameUnder(event, points, reach) {
    const [x, y] = this.pointUnder(event);
    let [found, nearest] = [null, reach / this.view.scale];
    for (const [name, point] of points) {
      const distance = Math.hypot(point[0] - x, point[1] - y);
      if (distance < nearest) [found, nearest] = [name, distance];
    }
    return found;
  }

  /** The view that takes in these points. */
  fitting(points) {
    const [left, top, right, bottom] = bounds(points);
    const [across, down] = this.size.map((side) => side - 2 * (this.#corners.length ? PLAN_MARGIN : MARGIN));
    const scale = Math.min(across / (right - left), down / (bottom - top), 1e9);
    return { centre: [(left + right) / 2, (top + bottom) / 2], scale };
  }

  move(change) {
    this.moved = true;
    Object.assign(this.view, change);
    this.redraw();
  }

  pan(down) {
    const { centre } = this.view;
    drag(down, (event) => this.#shift(centre, [down.clientX - event.clientX, down.clientY - event.clientY]));
  }

  redraw() {
    if (!this.size[0]) return;
    put(this.#marks, this.draw());
    if (!this.#corners.length) return;
    const [[x, y], [right, bottom]] = this.#corners.map(this.at);
    for (const [name, value] of Object.entries({ x, y, width: right - x, height: bottom - y })) this.#picture.setAttribute(name, value);
  }

  #shift(centre, pixels) {
    this.move({ centre: centre.map((value, axis) => value + pixels[axis] / this.view.scale) });
  }
}

/** All cameras as one path, so that a thousand draw quickly. */
export function dots(pixels, smallest = 3) {
  const width = smallest + (pixels.length > 150 ? 0 : pixels.length > 24 ? 2 : 4);
  return svg("path", { class: "cameras", "stroke-width": width, d: pixels.map((at) => `M${at}h0`).join("") });
}

/** Text for up to `most` of `names`, in order, clear of each other and of their marks. */
export function labels(names, { note = () => "", at, radius = () => 0, size: [width, height], most }) {
  const taken = names.map(at).map(([x, y]) => [x - 8, y - 8, x + 8, y + 8]);
  const texts = [];
  for (const name of names) {
    if (texts.length === most) break;
    const letters = [...name];
    const text = (letters.length > 18 ? `${letters.slice(0, 17).join("")}…` : letters.join("")) + note(name);
    const [[x, y], half, gap] = [at(name), text.length * 3.3, Math.max(9, radius(name)) + 8];
    const spot = [[x, y + gap], [x, y - gap], [x + half + gap - 5, y], [x - half - gap + 5, y]]
      .map(([cx, cy]) => [cx - half, cy - 7, cx + half, cy + 7])
      .find(([l, t, r, b]) => l > 0 && t > 0 && r < width && b < height
        && !taken.some((box) => l < box[2] && r > box[0] && t < box[3] && b > box[1]));
    if (!spot) continue;
    taken.push(spot);
    texts.push(svg("text", { class: "label", x: spot[0] + half, y: spot[1] + 7 }, text));
  }
  return texts;
}
