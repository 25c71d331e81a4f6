// Saved cases: the list, and one case with its export.

import { call, download, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, dayAndClock, moment, number, unlessBlank } from "../lib/format.js";
import { visitsOf } from "../lib/visits.js";
import { inspect } from "../parts/card.js";
import { queryPicture } from "../parts/description.js";
import { cameraMap } from "../parts/map.js";
import { shareButton } from "../parts/share.js";
import { describeQuery } from "../parts/summary.js";
import { stopsOf, timeline } from "../parts/timeline.js";
import { ask, busy, button, crop, empty, facts, notice, row, table, toast } from "../parts/widgets.js";

const titleOf = ({ title }) => unlessBlank(title, "Untitled case");

function exportButton(kind, { case_id }) {
  const save = () => download(path`/v1/cases/${case_id}/export`, `case-${case_id}.zip`);
  const control = button(kind, () => busy(control, save), "Export zip");
  return control;
}

export async function casesView({ site }) {
  const cases = await get("/v1/cases");
  const rows = cases.map((each) => row(
    h("a", { href: path`#/case/${each.case_id}`, dir: "auto" }, titleOf(each)),
    number(each.match_count), each.owner, moment(each.saved, site.zone), exportButton("", each)));
  return h("div.page", {}, h("h1", {}, "Cases"), rows.length
    ? table("Cases", ["Title", "Confirmed crops", "Owner", "Saved", "Export"], h("tbody", {}, rows))
    : h("div.panel", {}, empty("folder", "No cases yet",
      h("p", {}, "Confirm matches in a search, then save it as a case to keep and export them."),
      h("a.button", { href: "#/" }, "New search"))));
}

function remove(url) {
  const warning = h("p", {}, "Its crops are deleted with it. This cannot be undone.");
  ask("Delete this case?", warning, h("button.danger", {}, "Delete case"), async (_, signal) => {
    await call("DELETE", url, undefined, { signal });
    location.hash = "#/cases";
    toast("The case was deleted.");
  });
}

export async function caseView({ user, argument }) {
  const url = path`/v1/cases/${argument}`;
  const saved = await get(url);
  const zones = new Map(Object.entries(saved.zones));
  const zoneOf = (camera) => zones.get(camera) ?? saved.zone;
  const enlarge = (match) => inspect(match, zoneOf(match.camera));
  const visits = visitsOf(saved.matches);
  const stops = stopsOf(saved, visits);
  const cameras = Object.entries(saved.places).map(([name, position]) => ({ name, position }));
  const [map, trail] = [cameraMap({ cameras, model: { links: saved.links }, plan: saved.plan }, ["route"]), timeline(zoneOf, enlarge)];
  map.show({ stops });
  trail.show(stops);

  const cards = visits.map((visit) => {
    const [{ camera, time }] = visit;
    return h("article.card", {},
      h("div.thumbs", {}, visit.map((match) => button(".thumb", () => enlarge(match), crop(match.image, "Enlarge this crop")))),
      h("div.about", {}, h("h3", { title: camera, dir: "auto" }, camera), h("small", {}, dayAndClock(time, zoneOf(camera)))));
  });
  return [
    h("div.heading", {},
      queryPicture(saved),
      h("div.grow", {}, h("h1", { title: saved.title, dir: "auto" }, titleOf(saved)), h("small", {}, describeQuery(saved.query, zoneOf))),
      h("div.actions", {},
        (user.name === saved.owner || user.role === "admin")
          && [shareButton(url, () => get(url)), button(".quiet", () => remove(url), "Delete")],
        exportButton(".primary", saved))),
    h("div.page.columns", {},
      h("div.stack", {},
        notice("info", "A confirmed match is a lead to check, not an identification."),
        h("h2", {}, count(cards.length, "confirmed visit")),
        h("div.cards", {}, cards),
        h("section.panel", { "aria-label": "Details" }, facts("list", [
          ["Reason", saved.reason || "None given"],
          saved.note && ["Note", saved.note],
          ["Saved", `${moment(saved.saved, saved.zone)}, by ${saved.owner}`],
          ["Search", `${count(saved.cost.rounds, "round")} and ${count(saved.cost.crops, "crop")}, by ${saved.searched_by}`],
          ["Backbone", `${saved.backbone} (${saved.fingerprint ?? "no fingerprint"})`],
          ["Site model", saved.model_version ?? "None: appearance alone"],
        ]))),
      h("aside.stack", {}, map.element, trail.element)),
  ];
}
