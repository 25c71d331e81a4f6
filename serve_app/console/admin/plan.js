// The floor plan: uploading its picture, and placing the cameras on it.

import { call, get } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { byName, count } from "../lib/format.js";
import { arrowStep, drag } from "../lib/gestures.js";
import { pagedTable } from "../parts/paged.js";
import { Viewport, cornersOf, dots, labels } from "../parts/viewport.js";
import { busy, button, empty, row, toast } from "../parts/widgets.js";
import { CAMERAS } from "./address.js";
import { adminPage, confirmFirst, drafts } from "./frame.js";

const PLAN = "/v1/plan";
const MOST_BYTES = 20e6;
const MOST_LABELS = 60;
const KEY_STEP_PX = 4;

const flipped = ([x, y]) => [x, -y];

function base64Of(file) {
  return new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(reader.result.split(",").at(-1)), onerror: () => reject(reader.error) });
    reader.readAsDataURL(file);
  });
}

/** The plan with its cameras, beside a list of them. Moves are a draft until they are saved. */
function placing(plan, cameras) {
  const names = cameras.toSorted((a, b) => Boolean(a.position) - Boolean(b.position) || byName(a.name, b.name)).map((camera) => camera.name);
  const saved = new Map(cameras.map(({ name, position }) => [name, position && flipped(position)]));
  const moves = new Map([...(drafts.get(PLAN) ?? [])].filter(([name]) => saved.has(name)));
  const placed = () => new Map([...new Map([...saved, ...moves])].filter(([, point]) => point));
  const whole = () => [...cornersOf(plan), ...placed().values()];
  const port = new Viewport(plan, draw, whole);
  const marker = h("button.handle.marker", { type: "button", hidden: true, onpointerdown: (down) => carry(down, chosen), onkeydown });
  const status = h("small.grow", { role: "status" });
  const takeOff = button("", () => place(chosen, null), "Take off the plan");
  const discard = button("", () => settle(), "Discard changes");
  const keep = button(".primary", () => busy(keep, save), "Save positions");
  const list = pagedTable({ label: "Cameras", headers: ["Camera", "Position"], toRow, textOf: (name) => name, none: "The site has no cameras.", size: 10 });
  let chosen = null;

  function toRow(name) {
    const point = moves.has(name) ? moves.get(name) : saved.get(name);
    return row(
      h("button.chip.grip", { type: "button", dir: "auto", onclick: () => pick(name), onpointerdown: (down) => carry(down, name) }, name),
      moves.has(name) ? h("span.tag.warn", {}, "Not saved") : point ? "Placed" : h("span.muted", {}, "Not placed"));
  }

  function draw() {
    if (!port.moved) port.view = port.fitting(whole());
    const points = placed();
    const inView = [...points.keys()].filter((name) => port.shows(points.get(name)));
    const at = (name) => port.at(points.get(name));
    marker.hidden = !points.has(chosen);
    if (!marker.hidden) Object.assign(marker.style, { left: `${at(chosen)[0]}px`, top: `${at(chosen)[1]}px` });
    const labelled = new Set([...(marker.hidden ? [] : [chosen]), ...(inView.length <= MOST_LABELS ? inView : [])]);
    return [dots(inView.map(at), 6), labels([...labelled], { at, radius: () => 12, size: port.size, most: MOST_LABELS })];
  }

  function update() {
    if (moves.size) drafts.set(PLAN, moves);
    else drafts.delete(PLAN);
    keep.disabled = discard.disabled = !moves.size;
    takeOff.disabled = !placed().has(chosen);
    marker.ariaLabel = `${chosen}. Move it with the arrow keys`;
    port.canvas.ariaLabel = `The floor plan, with ${count(placed().size, "camera")}`;
    put(status, `${placed().size.toLocaleString()} of ${count(names.length, "camera")} placed`, moves.size > 0 && `, ${count(moves.size, "change")} not saved`);
    list.show(names);
    port.redraw();
  }

  function place(name, point) {
    const digits = Math.min(Math.max(Math.ceil(Math.log10(port.view.scale)) + 1, 0), 12);
    port.moved = true;
    chosen = name;
    moves.set(name, point && point.map((value) => Number(value.toFixed(digits))));
    update();
    if (point && !port.shows(point)) port.move({ centre: point });
  }

  /** Choose a camera for the arrow keys. One with no place starts in the middle of the view. */
  function pick(name) {
    const point = placed().get(name);
    chosen = name;
    if (!point) place(name, port.view.centre);
    else if (!port.shows(point)) port.move({ centre: point });
    update();
    marker.focus();
  }

  function carry(down, name) {
    drag(down, (event) => port.shows(port.pointUnder(event)) && place(name, port.pointUnder(event)), () => marker.focus({ preventScroll: true }));
  }

  function onkeydown(event) {
    const step = arrowStep(event, KEY_STEP_PX / port.view.scale);
    if (step) place(chosen, placed().get(chosen).map((value, axis) => value + step[axis]));
  }

  function settle(done = new Map(moves)) {
    for (const [name, point] of done) if (moves.get(name) === point) moves.delete(name);
    update();
  }

  async function save() {
    const sent = new Map(moves);
    await call("PATCH", "/v1/settings/positions", { cameras: [...sent].map(([camera, point]) => ({ camera, position: point && flipped(point) })) });
    sent.forEach((point, name) => saved.set(name, point));
    settle(sent);
    toast("The positions were saved.");
  }

  port.canvas.onpointerdown = (down) => {
    const name = port.nameUnder(down, placed(), 14);
    if (name == null) return port.pan(down);
    down.preventDefault();
    pick(name);
    carry(down, name);
  };
  port.frame.append(marker);
  update();
  return h("div.placing", {},
    h("section.panel.stack.tight", { "aria-label": "Plan" },
      h("div.line", {}, status, port.tools), port.frame, h("div.actions", {}, takeOff, discard, keep)),
    h("div.stack.tight", {}, list.filter, list.element,
      h("small", {}, "Drag a camera onto the plan. Or press it, then move it with the arrow keys; Shift takes longer steps.")));
}

export async function planView() {
  const body = h("div.stack");
  const chooser = h("input", { type: "file", accept: "image/png,image/jpeg,image/webp", hidden: true, onchange: () => busy(upload, send) });
  const upload = button("", () => chooser.click());
  const remove = button("", () => confirmFirst("Remove the floor plan?", "The cameras keep their positions, and saved cases keep their maps.",
    "Remove plan", (signal) => call("DELETE", PLAN, undefined, { signal }).then(load)), "Remove");

  async function send() {
    const [file] = chooser.files;
    const image = file.size <= MOST_BYTES && base64Of(file);
    chooser.value = "";
    if (!image) throw new Error(`The picture is over ${MOST_BYTES / 1e6} MB.`);
    await call("PUT", PLAN, { image: await image });
    await load();
  }

  async function load() {
    const [{ plan }, cameras] = await Promise.all([get("/v1/site"), get(CAMERAS)]);
    remove.hidden = !plan;
    upload.classList.toggle("primary", !plan);
    put(upload, plan ? "Replace picture" : "Upload picture");
    put(body, plan ? placing(plan, cameras) : h("div.panel", {}, empty("photo", "No floor plan",
      h("p", {}, "Upload a floor plan or a site map as a PNG, JPEG or WebP picture. Routes are then drawn on it, and every operator can see it."))));
  }

  await load();
  return adminPage("plan", [chooser, remove, upload], body);
}
