// Starting a search, and the list of open ones. The form is drawn from a draft.

import { get, loadSite, path } from "../lib/api.js";
import { h, icon, put } from "../lib/dom.js";
import { openDraft } from "../lib/draft.js";
import { moment, number, unlessBlank } from "../lib/format.js";
import { keyOf } from "../lib/visits.js";
import { browser, markChosen, samplePicker } from "../parts/browse.js";
import { figure, inWords, swatches } from "../parts/description.js";
import { narrowing } from "../parts/narrowing.js";
import { originFields, photoQuery, sightingQuery } from "../parts/origin.js";
import { photoPicker, thumbnail } from "../parts/photo.js";
import { button, crop, field, form, row, table, textInput } from "../parts/widgets.js";

const MOST_LISTED = 100;
const [PHOTO, DESCRIPTION, BROWSE, SAMPLES] = ["Photo", "Description", "Browse a camera", "Samples"];

/** Buttons that each show one panel, which is made when it is first shown. */
function sources(makers, draft) {
  const panels = new Map();
  const body = h("div");
  const buttons = [...makers.keys()].map((name) => button("", () => show(name), name));
  function show(name) {
    draft.source = name;
    if (!panels.has(name)) panels.set(name, body.appendChild(h("div", {}, makers.get(name)())));
    for (const each of buttons) each.ariaPressed = each.textContent === name;
    for (const [each, panel] of panels) panel.hidden = each !== name;
  }
  const group = h("div.segments", { role: "group", "aria-label": "Start from" }, buttons);
  return { show, element: h("section.panel.stack", {}, group, body) };
}

function describeChoice(site, query) {
  if (!query) return [h("span.crop.none", {}, icon("photo")), h("p.muted", {}, "Choose a photo or a sighting. With neither, give a description.")];
  const { photo, sighting, description } = query;
  const caption = (name, text) => h("p", {}, h("strong", { dir: "auto" }, name), text);
  if (description) return [figure(description), caption(inWords(description), "By colour alone, with no photo")];
  if (photo) return [thumbnail(photo), caption(photo.name, photo.box ? "The part in the box" : "The whole photo")];
  return [crop(sighting.image, "The chosen sighting"), caption(sighting.camera, moment(sighting.time, site.zoneOf(sighting.camera)))];
}

function openSearches(site, searches) {
  const rows = searches.slice(0, MOST_LISTED).map((search) => row(
    h("a", { href: path`#/search/${search.search_id}`, dir: "auto" }, unlessBlank(search.reason, "No reason given")),
    search.owner, moment(search.created, site.zone), number(search.last_round.round)));
  return h("section.stack", {}, h("h2", {}, "Open searches", rows.length < searches.length && `: the latest ${rows.length} of ${number(searches.length)}`),
    rows.length
    ? table("Open searches", ["Reason", "Owner", "Started", "Rounds"], h("tbody", {}, rows))
    : h("p.muted", {}, "None. Searches that you start, or that are shared with you, stay here until they are stopped or expire."));
}

export async function startView({ argument, signal }) {
  const [site, searches] = await Promise.all([loadSite(), get("/v1/searches")]);
  signal.throwIfAborted();
  const returning = Boolean(history.state?.draft);
  const draft = openDraft();
  const [chosen, place] = [h("div.chosen"), h("div.bare")];
  const more = narrowing(site, draft.narrowing, () => site.zoneOf(draft.query?.camera));
  const drawChoice = () => put(chosen, describeChoice(site, draft.query));
  let origin = null;

  function setQuery(query) {
    draft.query = query;
    origin = query?.description ? { read: () => query } : query && originFields(site, query, more.refresh);
    put(place, origin?.element);
    drawChoice();
    photo.show(query?.photo);
    colours.show(query?.description);
    markChosen(picker.element, query?.sighting);
    more.refresh();
    put(request.querySelector(".problem"));
  }

  async function submit() {
    if (!origin) throw new Error("Choose a photo or a sighting first, or give a description.");
    const { camera, sighting } = draft.query;
    const body = { ...origin.read(), ...more.read([camera, sighting?.camera].filter(Boolean)), reason: draft.reason };
    draft.started = (await draft.create(body, signal)).search_id;
    location.hash = path`#/search/${draft.started}`;
  }

  const photo = photoPicker((taken) => {
    picker.show(PHOTO);
    setQuery(taken && photoQuery(taken));
  }, drawChoice, signal);
  const colours = swatches(site, (description) => setQuery(description && { description }));
  const choice = {
    choose: (sighting) => setQuery(sightingQuery(sighting, site.zoneOf(sighting.camera))),
    isChosen: (sighting) => keyOf(sighting) === keyOf(draft.query?.sighting ?? {}),
  };
  const makers = new Map([
    [PHOTO, () => photo.element],
    [DESCRIPTION, () => colours.element],
    [BROWSE, () => browser(site, choice, draft.browsing, signal)],
  ]);
  if (site.sample_queries.length) makers.set(SAMPLES, () => samplePicker(site, choice));
  const picker = sources(makers, draft);

  const reason = textInput({ maxlength: 2000, value: draft.reason, oninput: () => (draft.reason = reason.value) });
  const request = form({
    content: h("div.stack.fields", {}, chosen, place, field("Reason", reason, "Kept in the audit log, with your name."), more.element),
    action: h("button.primary.wide", {}, "Start search"),
    submit,
  });
  if (argument && !(returning && draft.source)) Object.assign(draft, { source: BROWSE, browsing: { camera: argument, until: {} } });
  picker.show(makers.has(draft.source) ? draft.source : makers.has(SAMPLES) ? SAMPLES : PHOTO);
  setQuery(draft.query);

  return h("div.page", {},
    h("h1", {}, "New search"),
    h("div.start", {}, picker.element, h("section.panel.request", { "aria-label": "Query" }, request)),
    openSearches(site, searches));
}
