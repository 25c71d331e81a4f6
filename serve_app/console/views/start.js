// Starting a search, and the list of open ones.

import { call, get, loadSite, path } from "../lib/api.js";
import { h, icon, put } from "../lib/dom.js";
import { moment, number } from "../lib/format.js";
import { browser, cameraSelect, samplePicker } from "../parts/browse.js";
import { photoPicker } from "../parts/photo.js";
import { button, field, form, row, table } from "../parts/widgets.js";

const MOST_LISTED = 100;

/** Buttons that each show one panel, which is made when it is first shown. */
function sources(makers) {
  const panels = new Map();
  const body = h("div");
  const buttons = [...makers.keys()].map((name) => button("", () => show(name), name));
  function show(name) {
    if (!panels.has(name)) panels.set(name, makers.get(name)());
    for (const each of buttons) each.ariaPressed = each.textContent === name;
    put(body, panels.get(name));
  }
  const group = h("div.segments", { role: "group", "aria-label": "Start from" }, buttons);
  return { show, element: h("section.panel.stack", {}, group, body) };
}

function cameraChips(site, chosen) {
  const chips = h("div.chips");
  const draw = () => put(chips, [...chosen].map((name) =>
    h("button.chip", { type: "button", "aria-label": `Remove ${name}`, onclick: () => chosen.delete(name) && draw() },
      name, icon("cross"))));
  const add = ({ target }) => {
    chosen.add(target.value);
    target.value = "";
    draw();
  };
  return [field("Only these cameras", cameraSelect(site, { onchange: add }, "Add a camera…")), chips];
}

function options(site, cameras) {
  const time = (name) => h("input", { name, type: "datetime-local", step: 1 });
  const tolerances = [[60, "1 minute"], [300, "5 minutes"], [1800, "30 minutes"], [7200, "2 hours"]];
  const origin = h("fieldset.pair", {},
    field("Photo's camera", cameraSelect(site, { name: "camera" }, "Unknown")),
    field("Photo's time", time("time")));
  const more = h("details", {}, h("summary", {}, "Narrow the search"),
    h("div.stack", {},
      h("div.pair", {},
        field("Target time", time("target_time")),
        field("Give or take", h("select", { name: "tolerance_s" },
          tolerances.map(([value, text]) => h("option", { value }, text))))),
      h("div.pair", {}, field("From", time("start")), field("Until", time("end"))),
      cameraChips(site, cameras),
      h("label.option", {}, h("input", { type: "checkbox", name: "confined" }), "Take no evidence from other cameras",
        h("small", {}, "It finds less, but can be shared with a user who sees only these and the query's camera.")),
      field("Strategy", h("select", { name: "strategy" },
        site.strategies.map((name) => h("option", { selected: name === site.strategy }, name)))),
      h("small", {}, `Times are local to the query's camera, or else to ${site.zone}.`)));
  return { origin, more };
}

function openSearches(site, searches) {
  const rows = searches.slice(0, MOST_LISTED).map((search) => row(
    h("a", { href: path`#/search/${search.search_id}` }, search.reason || "No reason given"),
    search.owner, moment(search.created, site.zone), number(search.last_round.round)));
  return h("section.stack", {}, h("h2", {}, "Open searches", rows.length < searches.length && `: the latest ${rows.length} of ${number(searches.length)}`),
    rows.length
    ? table("Open searches", ["Reason", "Owner", "Started", "Rounds"], h("tbody", {}, rows))
    : h("p.muted", {}, "None. Searches that you start, or that are shared with you, stay here until they are stopped or expire."));
}

export async function startView({ argument, signal }) {
  const [site, searches] = await Promise.all([loadSite(), get("/v1/searches")]);
  const cameras = new Set();
  const { origin, more } = options(site, cameras);
  const chosen = h("div.chosen", {}, h("span.crop.none", {}, icon("photo")), h("p.muted", {}, "Choose a photo or a sighting."));
  let query = null;

  function onQuery({ request, preview, caption }) {
    query = request;
    origin.hidden = origin.disabled = Boolean(request.sighting);
    put(chosen, preview, h("p", {}, caption));
    chosen.closest("form").querySelector(".problem").replaceChildren();
    if (request.image) picker.show("Photo");
  }

  async function submit({ confined, ...values }) {
    if (!query) throw new Error("Choose a photo or a sighting first.");
    if (confined && !cameras.size) throw new Error("Choose the cameras that evidence may come from.");
    const source = query.sighting?.camera ?? values.camera;
    const given = Object.fromEntries(Object.entries(values).filter(([, value]) => value));
    const reply = await call("POST", "/v1/searches", {
      ...given,
      ...query,
      tolerance_s: given.target_time && Number(given.tolerance_s),
      cameras: cameras.size ? [...cameras] : undefined,
      evidence: confined && [...cameras, source].filter(Boolean),
    });
    location.hash = path`#/search/${reply.search_id}`;
  }

  const photo = photoPicker(onQuery, signal);
  const makers = new Map([["Photo", () => photo], ["Browse a camera", () => browser(site, onQuery, argument)]]);
  if (site.sample_queries.length) makers.set("Samples", () => samplePicker(site, onQuery));
  const picker = sources(makers);
  picker.show(argument ? "Browse a camera" : makers.has("Samples") ? "Samples" : "Photo");
  origin.hidden = true;

  const reason = h("input", { name: "reason", required: true, maxlength: 2000, pattern: ".*\\S.*", autocomplete: "off" });
  return h("div.page", {},
    h("h1", {}, "New search"),
    h("div.start", {}, picker.element,
      h("section.panel", { "aria-label": "Query" }, form({
        content: [chosen, origin, field("Reason", reason, "Kept in the audit log, with your name."), more],
        action: h("button.primary.wide", {}, "Start search"),
        submit,
      }))),
    openSearches(site, searches));
}
