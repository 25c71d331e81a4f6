// The map of cameras. All cameras are one path and all links another, so a thousand draw quickly.

import { h, put, svg } from "../lib/dom.js";
import { count, some } from "../lib/format.js";
import { bounds, layout } from "../lib/layout.js";
import { iconButton } from "./widgets.js";

const MARGIN = 36;
const LINKS_FOR_A_CAMERA = 3;
const MOST_LABELS = 24;
const LEGEND = { route: "Confirmed route", share: "Crops this round", down: "No answer" };

function strongest(links) {
  return [...Map.groupBy(links, (link) => link.source).values()]
    .flatMap((group) => group.toSorted((a, b) => b.share - a.share).slice(0, LINKS_FOR_A_CAMERA));
}

/** Text for as many of `names` as fit, in order, clear of each other and of the marks. */
function labels(names, textOf, at, radius, [width, height]) {
  const taken = names.map(at).map(([x, y]) => [x - 8, y - 8, x + 8, y + 8]);
  const texts = [];
  for (const name of names) {
    if (texts.length === MOST_LABELS) break;
    const text = textOf(name);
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

/**
 * Return `{element, show}`. `show({shares, stops, down})` takes crops by camera, the timeline's
 * stops and the cameras that did not answer; `legend` lists which of route, share and down apply.
 */
export function cameraMap(site, legend) {
  const names = new Set(site.cameras.map((camera) => camera.name));
  const links = (site.model?.links ?? [])
    .filter(({ source, target }) => source !== target && names.has(source) && names.has(target));
  const drawnLinks = strongest(links);
  const { points, basis } = layout(site.cameras, drawnLinks);
  const canvas = svg("svg", { role: "img" });
  const tip = h("span.tip");
  let [shares, route, down, size] = [new Map(), [], [], [0, 0]];
  let view = null;
  let following = true;

  const at = (name) => points.get(name)
    .map((value, axis) => Math.round((value - view.centre[axis]) * view.scale + size[axis] / 2));
  const active = () => [...new Set([...route.map((stop) => stop.camera), ...shares.keys()])];

  function fitting(cameras) {
    const [left, top, right, bottom] = bounds(cameras.map((name) => points.get(name)));
    const scale = Math.min((size[0] - 2 * MARGIN) / (right - left), (size[1] - 2 * MARGIN) / (bottom - top));
    return { centre: [(left + right) / 2, (top + bottom) / 2], scale };
  }

  function fit(cameras) {
    const whole = fitting([...names]);
    const part = cameras.length && names.size > 30 ? fitting(cameras) : whole;
    const closest = whole.scale * Math.max(1, Math.sqrt(names.size / 20));
    view = { centre: part.centre, scale: Math.min(part.scale, closest, 1e9) };
  }

  function draw() {
    if (!size[0]) return;
    if (following) fit(active());
    const inView = [...names].filter((name) => at(name).every((value, axis) => value > 0 && value < size[axis]));
    const seen = new Set(inView);
    const near = drawnLinks.filter((link) => seen.has(link.source) || seen.has(link.target));
    const circle = (name, kind, r) => svg("circle", { class: kind, cx: at(name)[0], cy: at(name)[1], r });
    const most = Math.max(4, ...shares.values());
    const radius = (name) => 6 + 13 * Math.sqrt((shares.get(name) ?? 0) / most);
    const stopsAt = Map.groupBy(route, (stop) => stop.camera);
    const textOf = (name) => (name.length > 18 ? `${name.slice(0, 17)}…` : name)
      + (stopsAt.get(name)?.length > 1 ? ` (${some(stopsAt.get(name).map((stop) => stop.step ?? "Q"), 4)})` : "");
    const labelled = new Set([...active(), ...down, ...(inView.length <= MOST_LABELS ? inView : [])]);
    put(canvas,
      svg("path", { class: "links", d: near.map((link) => `M${at(link.source)}L${at(link.target)}`).join("") }),
      svg("path", { class: "cameras", "stroke-width": inView.length > 150 ? 3 : inView.length > MOST_LABELS ? 5 : 7, d: inView.map((name) => `M${at(name)}h0`).join("") }),
      [...shares.keys()].map((name) => circle(name, "share", radius(name))),
      down.map((name) => circle(name, "down", 5)),
      svg("polyline", { class: "route", points: route.map((stop) => at(stop.camera)).join(" ") }),
      [...stopsAt].map(([name, stops]) => {
        const { kind, step } = stops.find((stop) => stop.kind === "query") ?? stops[0];
        return [circle(name, kind, 9), svg("text", { class: "number", x: at(name)[0], y: at(name)[1] }, step ?? "Q")];
      }),
      labels([...labelled], textOf, at, radius, size));
  }

  function move(change) {
    following = false;
    change();
    draw();
  }

  function describe({ offsetX, offsetY }) {
    const name = [...names].find((each) => Math.hypot(at(each)[0] - offsetX, at(each)[1] - offsetY) < 8);
    put(tip, name, shares.has(name) && `: ${count(shares.get(name), "crop")}`);
  }

  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointerleave = () => put(tip);
  canvas.onpointermove = (event) => {
    if (!event.buttons) return describe(event);
    const by = [event.movementX, event.movementY];
    move(() => (view.centre = view.centre.map((value, axis) => value - by[axis] / view.scale)));
  };
  const tools = h("div.tools", {},
    iconButton("plus", "Zoom in", () => move(() => (view.scale *= 1.6))),
    iconButton("minus", "Zoom out", () => move(() => (view.scale /= 1.6))),
    iconButton("frame", "Show all cameras", () => move(() => fit([]))),
    legend.includes("route") && iconButton("target", "Follow the search", () => move(() => (following = true))));
  const frame = h("div.map", {}, canvas, tip);
  new ResizeObserver(([{ contentRect }]) => {
    size = [contentRect.width, contentRect.height];
    draw();
  }).observe(frame);

  function show(next) {
    shares = new Map(Object.entries(next.shares ?? {}).filter(([name, crops]) => crops && names.has(name)));
    route = (next.stops ?? []).filter((stop) => stop.kind !== "possible" && names.has(stop.camera));
    down = (next.down ?? []).filter((name) => names.has(name));
    canvas.ariaLabel = `Map of ${count(names.size, "camera")}.`
      + (shares.size ? ` This round's crops came from ${some([...shares.keys()])}.` : "")
      + (route.length ? ` Route: ${some(route.map((stop) => stop.camera), 20)}.` : "");
    draw();
  }

  const element = h("section.panel.stack.tight", { "aria-label": "Map" },
    h("div.line", {}, h("h2", {}, "Map"), h("small.grow", {}, basis), tools),
    frame,
    h("ul.legend", {}, legend.map((kind) => h(`li.${kind}`, {}, LEGEND[kind]))));
  return { element, show };
}
