// Choosing a stored sighting: from a camera's recent ones, or from a demo's samples.

import { get, path, wasCancelled } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { clock, date, moment, zoneName } from "../lib/format.js";
import { pause } from "../lib/presence.js";
import { keyOf } from "../lib/visits.js";
import { cameraSelect, timeField } from "./inputs.js";
import { busy, button, crop, empty, field, loading, notice } from "./widgets.js";

const PAGE = 24;
/** Browsing is audited, so the cameras and times that the keyboard only passes are not fetched. */
const SETTLE_MS = 200;

/** Mark the tile of `sighting` as the chosen one, and no other. */
export function markChosen(element, sighting) {
  for (const each of element.querySelectorAll(".tile")) each.ariaPressed = each.dataset.key === (sighting && keyOf(sighting));
}

function tile(site, sighting, choice, label) {
  return h("button.tile", {
    type: "button",
    onclick: () => choice.choose(sighting),
    title: moment(sighting.time, site.zoneOf(sighting.camera)),
    "data-key": keyOf(sighting),
    "aria-pressed": String(choice.isChosen(sighting)),
  }, crop(sighting.image, "Sighting"), h("span", { dir: "auto" }, label));
}

/** `choice` is `{choose(sighting), isChosen(sighting)}`. */
export function samplePicker(site, choice) {
  const element = h("div.stack", {}, loading());
  const fetches = site.sample_queries.map(({ camera, id }) => get(path`/v1/cameras/${camera}/sightings?id=${id}`));
  Promise.allSettled(fetches).then((outcomes) => {
    const samples = outcomes.flatMap((outcome) => outcome.value ?? []);
    if (!samples.length) return put(element, notice("error", outcomes[0].reason.message));
    put(element, h("p", {}, "Pick one of these sightings to try a search."),
      h("div.tiles", {}, samples.map((sample) => tile(site, sample, choice, sample.camera))));
  });
  return element;
}

/** A camera's sightings, a page at a time, from `before` back. */
async function listSightings(site, camera, before, choice, signal) {
  const zone = site.zoneOf(camera);
  const tiles = h("div.tiles");
  const older = button("", () => busy(older, async () => {
    const first = await load();
    (first ?? tiles.lastChild).focus();
  }), "Show older");
  let [cursor, heading] = [before ? { before } : {}, null];

  async function load() {
    const query = new URLSearchParams({ limit: PAGE, ...cursor });
    const page = await get(path`/v1/cameras/${camera}/sightings?` + query, { signal });
    if (page.length) cursor = { before: page.at(-1).time, before_id: page.at(-1).id };
    older.hidden = page.length < PAGE;
    return page.map((one) => {
      const day = `${date(one.time, zone)}, ${zoneName(one.time, zone)}`;
      if (day !== heading) tiles.append(h("h2", {}, (heading = day)));
      return tiles.appendChild(tile(site, one, choice, clock(one.time, zone)));
    })[0];
  }

  if (await load()) return [tiles, h("div.actions.centred", {}, older)];
  return empty("camera", "No sightings", h("p", {}, `This camera has stored none${before ? " up to that time" : ""}.`));
}

/** `place` is `{camera, until}`, and is kept up to date. */
export function browser(site, choice, place, signal) {
  const found = h("div.stack");
  const select = cameraSelect(site.cameras.map(({ name }) => name), place.camera, "Choose a camera", (camera) => {
    place.camera = camera;
    until.refresh();
    restart(SETTLE_MS);
  });
  const until = timeField("Up to (optional)", () => site.zoneOf(place.camera), { typed: place.until, onChange: () => restart(SETTLE_MS) });
  let listing = new AbortController();

  async function restart(delay) {
    listing.abort();
    listing = new AbortController();
    const wanted = AbortSignal.any([listing.signal, signal]);
    if (!select.value) return put(found, empty("camera", "Choose a camera", h("p", {}, "Its latest sightings appear here.")));
    if (!until.isValid()) return put(found, empty("camera", "Finish the time, or clear it"));
    put(found, loading());
    await pause(delay);
    const before = until.read() && new Date(Date.parse(until.read()) + 1000).toISOString();
    await listSightings(site, select.value, before, choice, wanted).then(
      (content) => put(found, content),
      (error) => wasCancelled(error) || put(found, notice("error", error.message, " ", button(".link", () => restart(0), "Try again"))));
  }

  restart(0);
  return h("div.stack", {}, h("div.pair", {}, field("Camera to browse", select), until.element), found);
}
