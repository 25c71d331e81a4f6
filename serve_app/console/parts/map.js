// The map of cameras, with a search's route on it.

import { h, put, svg } from "../lib/dom.js";
import { chance, count, some } from "../lib/format.js";
import { layout } from "../lib/layout.js";
import { Viewport, cornersOf, dots, labels } from "./viewport.js";
import { iconButton } from "./widgets.js";

const LINKS_FOR_A_CAMERA = 3;
const MOST_LABELS = 24;
const LEGEND = { route: "Confirmed route", share: "Crops this round", down: "No answer", ahead: "Where next" };

function strongest(links) {
  return [...Map.groupBy(links, (link) => link.source).values()]
    .flatMap((group) => group.toSorted((a, b) => b.share - a.share).slice(0, LINKS_FOR_A_CAMERA));
}

/**
 * Return `{element, show, showAhead}`. Of `site` it reads `cameras`, `model.links` and `plan`.
 * `show({shares, stops, down})` takes crops by camera, the timeline's stops and the cameras that did
 * not answer. `legend` lists which of route, share and down apply; `words` may rename them.
 * `showAhead(places)` marks the cameras that are likeliest to see a followed target next.
 */
export function cameraMap({ cameras, model, plan }, legend, words = {}) {
  const names = new Set(cameras.map((camera) => camera.name));
  const links = strongest((model?.links ?? [])
    .filter(({ source, target }) => source !== target && names.has(source) && names.has(target)));
  const { points, basis } = layout(cameras, links, cornersOf(plan));
  const whole = () => [...points.values(), ...cornersOf(plan)];
  const port = new Viewport(plan, draw, whole);
  const tip = h("span.tip", { dir: "auto" });
  const aheadLegend = h("li.ahead", { hidden: true }, LEGEND.ahead);
  let [shares, route, down, ahead] = [new Map(), [], [], new Map()];

  const at = (name) => port.at(points.get(name));
  const active = () => [...new Set([...ahead.keys(), ...route.map((stop) => stop.camera), ...shares.keys()])];

  function following() {
    const all = port.fitting(whole());
    const part = active().length && names.size > 30 ? port.fitting(active().map((name) => points.get(name))) : all;
    return { centre: part.centre, scale: Math.min(part.scale, all.scale * Math.max(1, Math.sqrt(names.size / 20))) };
  }

  function draw() {
    if (!port.moved) port.view = following();
    const inView = new Set([...names].filter((name) => port.shows(points.get(name))));
    // On a plan, a straight link would seem to be a way through the walls.
    const near = plan ? [] : links.filter((link) => inView.has(link.source) || inView.has(link.target));
    const circle = (name, kind, r) => svg("circle", { class: kind, cx: at(name)[0], cy: at(name)[1], r });
    const most = Math.max(4, ...shares.values());
    const shareRadius = (name) => 6 + 13 * Math.sqrt((shares.get(name) ?? 0) / most);
    const aheadRadius = (name) => (ahead.has(name) ? Math.max(shareRadius(name), 9) + 5 : 0);
    const radius = (name) => Math.max(shareRadius(name), aheadRadius(name));
    const stopsAt = Map.groupBy(route, (stop) => stop.camera);
    const steps = (name) => (stopsAt.get(name)?.length > 1 ? ` (${some(stopsAt.get(name).map((stop) => stop.step ?? "Q"), 4)})` : "");
    const note = (name) => (ahead.has(name) ? ` ${chance(ahead.get(name))}` : steps(name));
    const labelled = new Set([...active(), ...down.slice(0, MOST_LABELS), ...(inView.size <= MOST_LABELS ? inView : [])]);
    return [
      svg("path", { class: "links", d: near.map((link) => `M${at(link.source)}L${at(link.target)}`).join("") }),
      dots([...inView].map(at)),
      [...shares.keys()].map((name) => circle(name, "share", shareRadius(name))),
      [...ahead.keys()].map((name) => circle(name, "ahead", aheadRadius(name))),
      down.map((name) => circle(name, "down", 5)),
      svg("polyline", { class: "route", points: route.map((stop) => at(stop.camera)).join(" ") }),
      [...stopsAt].map(([name, stops]) => {
        const { kind, step } = stops.find((stop) => stop.kind === "query") ?? stops[0];
        return [circle(name, kind, 9), svg("text", { class: "number", x: at(name)[0], y: at(name)[1] }, step ?? "Q")];
      }),
      labels([...labelled], { note, at, radius, size: port.size, most: MOST_LABELS }),
    ];
  }

  port.frame.append(tip);
  port.canvas.onpointerleave = () => put(tip);
  port.canvas.onpointermove = (event) => {
    const name = port.nameUnder(event, points, 8);
    put(tip, name, shares.has(name) && `: ${count(shares.get(name), "crop")}`);
  };
  if (legend.includes("route")) {
    port.tools.append(iconButton("target", "Follow the search", () => {
      port.moved = false;
      port.redraw();
    }));
  }

  function show(next) {
    shares = new Map(Object.entries(next.shares ?? {}).filter(([name, crops]) => crops && names.has(name)));
    route = (next.stops ?? []).filter((stop) => stop.kind !== "possible" && names.has(stop.camera));
    down = (next.down ?? []).filter((name) => names.has(name));
    port.canvas.ariaLabel = `Map of ${count(names.size, "camera")}.`
      + (shares.size ? ` This round's crops came from ${some([...shares.keys()])}.` : "")
      + (route.length ? ` Route: ${some(route.map((stop) => stop.camera), 20)}.` : "");
    port.redraw();
  }

  function showAhead(places) {
    ahead = new Map(places.filter(({ camera }) => names.has(camera)).map(({ camera, probability }) => [camera, probability]));
    aheadLegend.hidden = !ahead.size;
    port.redraw();
  }

  const element = h("section.panel.stack.tight", { "aria-label": "Map" },
    h("div.line", {}, h("h2", {}, "Map"), h("small.grow", {}, basis), port.tools),
    port.frame,
    h("ul.legend", {}, legend.map((kind) => h(`li.${kind}`, {}, words[kind] ?? LEGEND[kind])), aheadLegend));
  return { element, show, showAhead };
}
