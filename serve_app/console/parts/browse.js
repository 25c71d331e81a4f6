// Choosing a stored sighting: from a camera's recent ones, or from a demo's samples.

import { get, path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { byName, clock, day, moment } from "../lib/format.js";
import { busy, button, crop, empty, field, loading, notice } from "./widgets.js";

const PAGE = 24;

function tile(site, sighting, onQuery, label) {
  const { camera, id, time, image } = sighting;
  const when = moment(time, site.zoneOf(camera));
  const choose = () => {
    document.querySelector(".tile[aria-pressed=true]")?.setAttribute("aria-pressed", "false");
    element.ariaPressed = "true";
    onQuery({
      request: { sighting: { camera, id } },
      preview: crop(image, "The chosen sighting"),
      caption: [h("strong", {}, camera), when],
    });
  };
  const element = h("button.tile", { type: "button", onclick: choose, "aria-pressed": "false", title: when },
    crop(image, "Sighting"), h("span", {}, label));
  return element;
}

export function samplePicker(site, onQuery) {
  const element = h("div.stack", {}, loading());
  const fetches = site.sample_queries.map(({ camera, id }) => get(path`/v1/cameras/${camera}/sightings?id=${id}`));
  Promise.all(fetches).then(
    (samples) => put(element,
      h("p", {}, "Pick one of these sightings to try a search."),
      h("div.tiles", {}, samples.flat().map((sample) => tile(site, sample, onQuery, sample.camera)))),
    (error) => put(element, notice("error", error.message)));
  return element;
}

export function cameraSelect(site, attributes, blank) {
  const names = site.cameras.map((camera) => camera.name).sort(byName);
  return h("select", attributes,
    h("option", { value: "" }, blank), names.map((name) => h("option", { value: name }, name)));
}

export function browser(site, onQuery, firstCamera) {
  const select = cameraSelect(site, { onchange: restart }, "Choose a camera");
  const until = h("input", { type: "datetime-local", step: 1, onchange: restart });
  const found = h("div");

  function restart() {
    const camera = select.value;
    if (!camera) return put(found, empty("camera", "Choose a camera", h("p", {}, "Its latest sightings appear here.")));
    const tiles = h("div.tiles");
    const list = h("div.stack", {}, loading());
    const older = button("", () => busy(older, load), "Show older");
    const zone = site.zoneOf(camera);
    let [before, lastDay] = [until.value, null];

    async function load() {
      const query = new URLSearchParams({ limit: PAGE, ...(before && { before }) });
      const page = await get(path`/v1/cameras/${camera}/sightings?` + query);
      before = page.at(-1)?.time;
      for (const one of page) {
        if (day(one.time, zone) !== lastDay) tiles.append(h("h2", {}, (lastDay = day(one.time, zone))));
        tiles.append(tile(site, one, onQuery, clock(one.time, zone)));
      }
      if (!tiles.children.length) return put(list, empty("camera", "No sightings", h("p", {}, "This camera stored none by then.")));
      put(list, tiles, page.length === PAGE && h("div.actions.centred", {}, older));
    }

    put(found, list);
    load().catch((error) => put(list, notice("error", error.message)));
  }

  select.value = firstCamera;
  restart();
  return h("div.stack", {}, h("div.pair", {}, field("Camera to browse", select), field("Before (optional)", until)), found);
}
