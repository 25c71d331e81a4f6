// Each camera's health, size, last sighting and clock. Those with a problem come first.

import { loadSite, path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { byName, duration, moment, number } from "../lib/format.js";
import { cameraMap } from "../parts/map.js";
import { modelPanel } from "../parts/model.js";
import { empty, facts, row, table } from "../parts/widgets.js";

function health({ healthy, problem }) {
  if (healthy && !problem) return h("span.tag.good", {}, "Healthy");
  return [h(healthy ? "span.tag.warn" : "span.tag.bad", {}, healthy ? "Warning" : "Down"), h("small.block", {}, problem)];
}

function cameraRow(camera) {
  const { name, sightings, last_sighting, zone, clock_offset_s: offset } = camera;
  return row(
    h("a", { href: path`#/browse/${name}`, title: "Browse its sightings" }, name),
    health(camera),
    sightings == null ? "–" : number(sightings),
    last_sighting ? moment(last_sighting, zone) : sightings === 0 ? "None yet" : "–",
    offset ? h("span.tag.warn", {}, `${duration(offset)} ${offset > 0 ? "ahead" : "behind"}`) : "–");
}

export async function camerasView() {
  const site = await loadSite();
  const title = h("h1", {}, "Cameras");
  if (!site.cameras.length) {
    return h("div.page", {}, title, h("div.panel", {},
      empty("camera", "No cameras", h("p", {}, "An admin adds them in the site's settings."))));
  }
  const trouble = (camera) => 4 * !camera.healthy + 2 * Boolean(camera.problem) + Boolean(camera.clock_offset_s);
  const cameras = site.cameras.toSorted((a, b) => trouble(b) - trouble(a) || byName(a.name, b.name));
  const rows = cameras.map(cameraRow);
  const down = cameras.filter((camera) => !camera.healthy).map((camera) => camera.name);
  const body = h("tbody", {}, rows);
  const oninput = ({ target }) => {
    const kept = rows.filter((_, index) => cameras[index].name.toLowerCase().includes(target.value.toLowerCase()));
    put(body, kept.length ? kept : h("tr", {}, h("td.muted", { colspan: 5 }, "No camera has that in its name.")));
  };
  const map = cameraMap(site, ["down"]);
  map.show({ down });

  return [
    h("div.heading", {},
      h("div.grow", {}, title, facts("figures", [
        ["Healthy", `${number(cameras.length - down.length)} of ${number(cameras.length)}`],
        ["Sightings", number(cameras.reduce((sum, camera) => sum + (camera.sightings ?? 0), 0))],
        ["Suspect clocks", number(cameras.filter((camera) => camera.clock_offset_s).length)],
      ])),
      h("input.filter", { type: "search", placeholder: "Filter by name", "aria-label": "Filter by name", oninput })),
    h("div.page.columns", {},
      table("Cameras", ["Camera", "Health", "Sightings", "Last sighting", "Suspected clock offset"], body),
      h("aside.stack", {}, modelPanel(site), map.element)),
  ];
}
