// Erasing sightings. A dry run always comes first, and the erasure is the request that it tried.

import { call, get, loadSite, path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { count, duration, isolated, moment, number, some } from "../lib/format.js";
import { endOfSecond } from "../lib/zones.js";
import { timeField } from "../parts/inputs.js";
import { button, facts, field, form, notice } from "../parts/widgets.js";
import { playButton } from "../player/buttons.js";
import { playVisit } from "../player/open.js";
import { adminPage, confirmFirst, panel, suggesting } from "./frame.js";

const URL = "/v1/erasures";
const MOST_LISTED = 200;
const KINDS = {
  period: "A period on one camera",
  masks: "All that reaches into a camera's masks",
  ids: "Sightings, by their ids",
  search: "The confirmed matches of an open search",
};

const total = (reply) => Object.values(reply.erased).reduce((sum, value) => sum + value, 0);

/** The visits that stay, but shared the erased video. Before the erasure, each can be watched. */
function losingVideo(visits, dryRun, zoneOf) {
  const item = (visit) => h("li.line", {}, h("span", {}, h("bdi", {}, visit.camera), `, ${moment(visit.time, zoneOf(visit.camera))}`),
    dryRun && playButton("Play", () => playVisit(visit, { zoneOf })));
  return [
    notice("warn", `${count(visits.length, "other visit")} ${dryRun ? "would lose" : "lost"} video, but no sighting.`,
      visits.length > MOST_LISTED && ` These are the first ${MOST_LISTED}.`),
    h("ul.losing", { tabindex: 0, "aria-label": "Visits that lose video" }, visits.slice(0, MOST_LISTED).map(item)),
  ];
}

function outcome({ erased, copies, video_s, losing_video, cases, pending, without_box, dry_run }, zoneOf) {
  const byCamera = Object.entries(erased).map(([camera, sightings]) => `${number(sightings)} on ${isolated(camera)}`);
  return [
    facts("list", [
      ["Sightings", some(byCamera, 20) || "None"],
      ["In open searches", count(copies, "crop")],
      video_s > 0 && ["Video", duration(Math.ceil(video_s))],
    ]),
    losing_video.length > 0 && losingVideo(losing_video, dry_run, zoneOf),
    without_box > 0 && notice("warn", `Left alone, for want of a box to tell by: ${count(without_box, "sighting")}.`),
    pending.length > 0 && notice("warn", `No answer from ${some(pending.map(isolated))}. `,
      dry_run ? "What is there is not counted, and would be erased on its return." : "It is erased there on its return."),
    cases.length > 0 && notice("warn", "These cases keep their crops and clips until you delete them: ",
      cases.map((id, index) => [index > 0 && ", ", h("a", { href: path`#/case/${id}` }, id)])),
  ];
}

export async function erasureView() {
  const [site, searches] = await Promise.all([loadSite(), get("/v1/searches")]);
  const [camera, cameraChoices] = suggesting("camera", site.cameras.map(({ name }) => name), { required: true, oninput: () => times.forEach((each) => each.refresh()) });
  const times = ["From", "Until"].map((label) => timeField(label, () => site.zoneOf(camera.value), { onChange: forget }));
  const kind = h("select", { onchange: draw }, Object.entries(KINDS).map(([value, text]) => h("option", { value }, text)));
  const result = h("div.stack", { "aria-live": "polite" });
  const groups = [
    [["period", "masks", "ids"], field("Camera", [camera, cameraChoices], "A removed camera can be named too.")],
    [["period"], times.map((each) => each.element)],
    [["masks"], field("Frame size", h("input", { name: "frame_size", placeholder: "1920x1080", autocomplete: "off" }), "Only for sightings that do not state their frame's size.")],
    [["ids"], field("Ids", h("textarea", { name: "ids", required: true, rows: 4, spellcheck: "false" }), "One on each line.")],
    [["search"], field("Search", h("select", { name: "search_id", required: true },
      h("option", { value: "" }, searches.length ? "Choose…" : "No search is open"),
      searches.map(({ search_id, owner, reason, created }) =>
        h("option", { value: search_id }, `${owner}, ${moment(created, site.zone)}: ${isolated(reason.slice(0, 80)) || "no reason"}`))))],
  ].map(([kinds, content]) => [kinds, h("fieldset.pair.top", {}, content)]);
  let edits = 0;

  function forget() {
    edits++;
    put(result);
  }

  function draw() {
    for (const [kinds, group] of groups) group.hidden = group.disabled = !kinds.includes(kind.value);
  }

  /** A search's matches are named one by one, since it may be answered further after the dry run. */
  async function chosen({ camera: name, ids, search_id, frame_size }) {
    if (kind.value === "masks") return { camera: name, in_masks: true, frame_size: frame_size.trim() || null };
    if (ids) return { sightings: ids.split("\n").map((id) => id.trim()).filter(Boolean).map((id) => ({ camera: name, id })) };
    if (search_id) {
      const confirmed = (await get(path`/v1/searches/${search_id}`)).results.filter((each) => each.verdict === "confirmed");
      if (!confirmed.length) throw new Error("That search has no confirmed match.");
      return { sightings: confirmed.map((each) => ({ camera: each.camera, id: each.id })) };
    }
    const [start, end] = times.map((each) => each.read());
    if (!start || !end) throw new Error("Give both ends of the period.");
    return { camera: name, start, end: endOfSecond(end) };
  }

  async function dryRun(values) {
    forget();
    const asked = edits;
    const request = { ...(await chosen(values)), reason: values.reason };
    const reply = await call("POST", URL, { ...request, dry_run: true }, { repeatable: true });
    if (asked !== edits) return;
    const erase = () => confirmFirst(`Erase ${count(total(reply), "sighting")}?`,
      "They are overwritten, their video is deleted, and they are refused if they are sent again. This cannot be undone. Backups and exports keep their copies.",
      "Erase for good", async (signal) => {
        const done = await call("POST", URL, request, { signal });
        put(result, panel(`Erased ${count(total(done), "sighting")}`, null, outcome(done, site.zoneOf)));
      });
    put(result, panel(`This would erase ${count(total(reply), "sighting")}`, null,
      outcome(reply, site.zoneOf), h("div.line", {}, h("small.grow", {}, "Nothing has been erased yet."), button(".danger", erase, "Erase…"))));
  }

  draw();
  return adminPage("erasure", null, h("div.halves", {},
    h("div.panel", { oninput: forget }, form({
      content: [
        field("What to erase", kind),
        groups.map(([, group]) => group),
        field("Reason", h("input", { name: "reason", required: true, maxlength: 2000, dir: "auto", autocomplete: "off" }), "It goes to the audit log."),
      ],
      action: h("button.primary", {}, "Dry run"),
      submit: dryRun,
    })),
    result));
}
