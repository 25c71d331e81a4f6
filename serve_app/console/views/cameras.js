// Each camera's health, size, last sighting and clock, kept fresh. Those with a problem come first.

import { addCamera } from "../admin/address.js";
import { get, loadSite, path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { byName, moment, number } from "../lib/format.js";
import { keepFresh, patch } from "../lib/refresh.js";
import { health, healthOf } from "../parts/health.js";
import { cameraMap } from "../parts/map.js";
import { clockOffset, modelPanel } from "../parts/model.js";
import { pagedTable } from "../parts/paged.js";
import { button, empty, facts, notice, row } from "../parts/widgets.js";

const REFRESH_MS = 5000;
const MOST_CONDITIONS = 3;

const trouble = (camera) => ({ bad: 4, warn: 2, good: 0 })[healthOf(camera)[0]] + Boolean(camera.clock_offset_s);
const drawnFrom = ({ cameras, model, plan }) =>
  JSON.stringify([cameras.map((camera) => [camera.name, camera.position]), model?.version, plan?.id]);

function cameraRow(camera, isAdmin) {
  const { name, sightings, last_sighting, zone, clock_offset_s: offset } = camera;
  return row(
    h("a", { href: path`#/browse/${name}`, title: "Browse its sightings", dir: "auto" }, name),
    health(camera),
    sightings == null ? "–" : number(sightings),
    last_sighting ? moment(last_sighting, zone) : sightings === 0 ? "None yet" : "–",
    offset ? h("span.tag.warn", {}, clockOffset(offset)) : "–",
    ...(isAdmin ? [h("a.whole", { href: path`#/camera/${name}`, "aria-label": `Set up ${name}` }, "Set up")] : []));
}

function attention(conditions) {
  const lines = conditions.map(({ message }) => h("p", {}, message));
  const rest = lines.slice(MOST_CONDITIONS);
  return lines.length ? [notice("warn", lines.slice(0, MOST_CONDITIONS), rest.length > 0
    && h("p", {}, `And ${number(rest.length)} more, which “crosscam status” lists.`))] : [];
}

export async function camerasView({ user, signal }) {
  const isAdmin = user.role === "admin";
  const list = pagedTable({
    label: "Cameras",
    headers: ["Camera", "Health", "Sightings", "Last sighting", "Suspect clock", ...(isAdmin ? ["Settings"] : [])],
    toRow: (camera) => cameraRow(camera, isAdmin),
    textOf: (camera) => `${camera.name}\n${healthOf(camera)[1]}`,
  });
  const [figures, stale, conditions, modelBox, mapBox] = [h("div"), h("div.stack"), h("div.stack"), h("div"), h("div")];
  const body = h("div.page.columns", {}, h("div.stack", {}, conditions, list.element), h("aside.stack", {}, modelBox, mapBox));
  const none = h("div.page", {}, h("div.panel", {}, empty("camera", "No cameras",
    h("p", {}, isAdmin ? "Add a camera's stream, mask what it must not record, and start it." : "An admin adds them."))));
  let [map, drawn] = [null, null];

  async function refresh() {
    const [site, needs] = await Promise.all([loadSite(), isAdmin ? get("/v1/conditions") : []]);
    const cameras = site.cameras.toSorted((a, b) => trouble(b) - trouble(a) || byName(a.name, b.name));
    const down = cameras.filter((camera) => !camera.healthy).map((camera) => camera.name);
    const paused = cameras.filter((camera) => healthOf(camera)[1] === "Paused").length;
    [none.hidden, body.hidden, list.filter.hidden] = [cameras.length > 0, !cameras.length, !cameras.length];
    list.show(cameras);
    patch(conditions, attention(needs));
    patch(modelBox, [modelPanel(site, isAdmin && h("a", { href: "#/model" }, "Manage"))]);
    patch(figures, [facts("figures", [
      ["Healthy", `${number(cameras.length - down.length - paused)} of ${number(cameras.length)}`],
      paused > 0 && ["Paused", number(paused)],
      ["Sightings", number(cameras.reduce((sum, camera) => sum + (camera.sightings ?? 0), 0))],
      ["Suspect clocks", number(cameras.filter((camera) => camera.clock_offset_s).length)],
    ])]);
    if (drawn !== drawnFrom(site)) {
      [map, drawn] = [cameraMap(site, ["down"], { down: "Down, or at fault" }), drawnFrom(site)];
      put(mapBox, map.element);
    }
    map.show({ down });
  }

  await refresh();
  keepFresh(REFRESH_MS, signal, refresh, (error) =>
    patch(stale, error ? [h("div.page.thin", {}, notice("warn", `This page is out of date. ${error.message}`))] : []));
  return [
    h("div.heading", {},
      h("div.grow", {}, h("h1", {}, "Cameras"), figures),
      list.filter,
      isAdmin && button(".primary", addCamera, "Add camera")),
    stale, none, body,
  ];
}
