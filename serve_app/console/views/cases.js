// Saved cases: the list, and one case with its video, notes, history and export.

import { call, creator, download, get, path, saveAs } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { count, moment, number, unlessBlank } from "../lib/format.js";
import { visitsOf } from "../lib/visits.js";
import { coverage, history, lackingVideo, visitCard } from "../parts/case.js";
import { inspect } from "../parts/card.js";
import { queryPicture } from "../parts/description.js";
import { cameraMap } from "../parts/map.js";
import { shareButton } from "../parts/share.js";
import { describeQuery } from "../parts/summary.js";
import { stopsOf, timeline } from "../parts/timeline.js";
import { ask, busy, button, empty, facts, field, notice, row, table, toast } from "../parts/widgets.js";
import { playButton } from "../player/buttons.js";
import { playRoute, playVisit, routeOf } from "../player/open.js";

const titleOf = ({ title }) => unlessBlank(title, "Untitled case");

function busyButton(kind, work, label) {
  const control = button(kind, () => busy(control, work), label);
  return control;
}

function exportButton(kind, { case_id, clip_count }, blur = () => true) {
  return busyButton(kind, () => {
    if (clip_count) toast("Making the video. The download starts when it is done.");
    return download(path`/v1/cases/${case_id}/export?blur=${blur()}`, `case-${case_id}.zip`);
  }, "Export zip");
}

export async function casesView({ site }) {
  const cases = await get("/v1/cases");
  const rows = cases.map((each) => row(
    h("a", { href: path`#/case/${each.case_id}`, dir: "auto" }, titleOf(each)),
    number(each.match_count), each.owner, moment(each.saved, site.zone), exportButton("", each)));
  const saveKey = async () => saveAs(new Blob([(await get("/v1/cases/key")).pem]), "site.pub");
  return h("div.page", {}, h("h1", {}, "Cases"), rows.length ? [
    table("Cases", ["Title", "Confirmed crops", "Owner", "Saved", "Export"], h("tbody", {}, rows)),
    h("p.muted", {}, "Exports are signed. Whoever is to check one needs ", busyButton(".link", saveKey, "the site's public key"), ", by another way than the zip."),
  ] : h("div.panel", {}, empty("folder", "No cases yet",
    h("p", {}, "Confirm matches in a search, then save it as a case to keep and export them."),
    h("a.button", { href: "#/" }, "New search"))));
}

function remove(url) {
  const warning = h("p", {}, "Its crops and video are deleted with it. This cannot be undone.");
  ask("Delete this case?", warning, h("button.danger", {}, "Delete case"), async (_, signal) => {
    await call("DELETE", url, undefined, { signal });
    location.hash = "#/cases";
    toast("The case was deleted.");
  });
}

export async function caseView({ user, argument, signal }) {
  const url = path`/v1/cases/${argument}`;
  let saved = await get(url);
  const zoneOf = (camera) => (Object.hasOwn(saved.zones, camera) ? saved.zones[camera] : saved.zone);
  const playing = { zoneOf, reason: saved.reason, urlOf: ({ visit = "query" }) => url + path`/clip?visit=${visit}` };
  const hasClip = ({ visit }) => saved.clips.some((clip) => clip.visit === visit);
  const playFrom = (match) => playVisit(match, { ...playing, atSighting: true });
  const enlarge = (match) => inspect(match, zoneOf(match.camera), null, hasClip(match) && playFrom);
  const stops = stopsOf(saved, visitsOf(saved.matches));
  const cameras = Object.entries(saved.places).map(([name, position]) => ({ name, position }));
  const route = playButton("Play the route", () => playRoute(routeOf(saved, stops), playing));
  const [map, trail] = [cameraMap({ cameras, model: { links: saved.links }, plan: saved.plan }, ["route"]), timeline(zoneOf, enlarge, route)];
  map.show({ stops });
  trail.show(stops);

  const blur = h("input", { type: "checkbox", checked: true });
  const blurring = h("label.option.blurring", { title: "It covers those whom the detector saw." }, blur, "Blur other people");
  const main = h("div.stack");
  const openSearch = creator(`${url}/searches`);

  async function reopen() {
    const { search_id } = await openSearch({}, signal);
    location.hash = path`#/search/${search_id}`;
  }

  /** Show the case as it is now, and give the focus back to a visit's note. */
  async function redraw(visit) {
    saved = await get(url);
    draw();
    [...main.querySelectorAll("[data-note]")].find(({ dataset }) => dataset.note === visit)?.focus();
  }

  function editNote({ visit }) {
    const text = h("textarea", { name: "text", maxlength: 2000, rows: 4, autofocus: true }, saved.visit_notes[visit]);
    ask("Note on this visit", field("Note", text, "It goes into the report. The history keeps earlier versions."), h("button.primary", {}, "Save note"), async (values, closed) => {
      await call("PUT", `${url}/notes`, { visit, ...values }, { signal: closed });
      closed.addEventListener("abort", () => redraw(visit).catch(() => toast("The note was saved. Reload to see it.")));
    });
  }

  async function fetchAgain() {
    const before = saved.clips.length;
    await call("POST", `${url}/fetch`, undefined, { repeatable: true, signal });
    await redraw();
    toast(saved.clips.length > before ? `${count(saved.clips.length - before, "clip")} copied.` : "No more video could be had.");
  }

  function draw() {
    const actions = { enlarge, editNote, hasClip, play: (match) => playVisit(match, playing) };
    const cards = visitsOf(saved.matches).map((visit) => visitCard(saved, visit, zoneOf, actions));
    route.hidden = blurring.hidden = !saved.clips.length;
    put(main,
      notice("info", "A confirmed match is a lead to check, not an identification."),
      lackingVideo(saved, busyButton(".link", fetchAgain, "Ask the cameras again")),
      h("h2", {}, count(cards.length, "confirmed visit")),
      h("div.cards", {}, cards),
      h("section.panel", { "aria-label": "Details" }, facts("list", [
        ["Reason", saved.reason || "None given"],
        saved.note && ["Note", saved.note],
        ["Saved", `${moment(saved.saved, saved.zone)}, by ${saved.owner}`],
        ...(saved.searches.length ? saved.searches : [saved]).flatMap((search) => coverage(search, zoneOf)),
        ["Backbone", `${saved.backbone} (${saved.fingerprint ?? "no fingerprint"})`],
        ["Site model", saved.model_version ?? "None: appearance alone"],
      ])),
      h("h2", {}, "History"),
      history(saved));
  }

  draw();
  return [
    h("div.heading", {},
      queryPicture(saved),
      h("div.grow", {}, h("h1", { title: saved.title, dir: "auto" }, titleOf(saved)), h("small", {}, describeQuery(saved.query, zoneOf))),
      h("div.actions", {},
        (user.name === saved.owner || user.role === "admin")
          && [shareButton(url, () => get(url)), button(".quiet", () => remove(url), "Delete")],
        busyButton("", reopen, "Reopen search"),
        blurring,
        exportButton(".primary", saved, () => blur.checked))),
    h("div.page.columns", {}, main, h("aside.stack", {}, map.element, trail.element)),
  ];
}
