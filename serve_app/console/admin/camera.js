// One camera: its stream, a frame of it with its masks, and its health.

import { call, get, path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { count, moment, number } from "../lib/format.js";
import { pause } from "../lib/presence.js";
import { keepFresh, patch } from "../lib/refresh.js";
import { health } from "../parts/health.js";
import { ask, busy, button, facts, notice, toast } from "../parts/widgets.js";
import { CAMERAS, changeAddress, zoneField } from "./address.js";
import { confirmFirst, drafts, panel } from "./frame.js";
import { maskEditor } from "./masks.js";

const REFRESH_MS = 2000;
const FRAME_TRIES = 3;
const SOURCES = { url_env: "Named by a variable on its node", folder: "A watched folder" };

function describeHealth(camera) {
  if (!camera) return facts("list", [["State", h("span.tag.warn", {}, "Starting")]]);
  const { name, sightings, last_sighting, last_refusal, zone } = camera;
  return facts("list", [
    ["State", health(camera)],
    sightings != null && ["Sightings", sightings ? h("a", { href: path`#/browse/${name}` }, number(sightings)) : "None yet"],
    last_sighting && ["Last sighting", moment(last_sighting, zone)],
    last_refusal && ["Last refused", last_refusal],
  ]);
}

/** After an edit a camera opens again, and for a moment does not answer. */
async function fetchFrame(name, tries = FRAME_TRIES) {
  try {
    return await get(path`/v1/cameras/${name}/frame`);
  } catch (error) {
    if (![429, 503].includes(error.status) || tries === 1) throw error;
    await pause(1000);
    return fetchFrame(name, tries - 1);
  }
}

export async function cameraView({ site, argument: name, signal }) {
  const [url, draftKey] = [CAMERAS + path`/${name}`, `masks of ${name}`];
  let settings = await get(url);
  const picture = h("img", { alt: `A frame of ${name}`, draggable: "false", hidden: true });
  const [about, healthBox, advice, frameNote] = [h("div"), h("div"), h("div.stack"), h("div.stack.tight", { "aria-live": "polite" })];
  const editor = maskEditor(picture, (masks) => {
    drafts.set(draftKey, { masks, version: drafts.get(draftKey)?.version ?? settings.version });
    draw();
  });
  const action = (kind, text, work) => {
    const control = button(kind, () => busy(control, work), text);
    return control;
  };
  const switcher = action("", "", () => save({ paused: !settings.paused }));
  const take = action("", "Take a frame", takeFrame);
  const keep = action(".primary", "Save masks", () => save({}).then(() => toast("The masks were saved.")));
  const discard = action("", "Discard changes", async () => adopt(await get(url)));
  const address = button("", () => changeAddress(settings, (changes, cancel) => save(changes, cancel).then(() => take.click())), "Change stream");
  const isStream = () => ["url", "url_env"].includes(settings.source);

  /** Masks that are drawn go with any change, so that a start never comes before them. */
  async function save(changes, cancel) {
    const sent = drafts.get(draftKey);
    const saved = await call("PATCH", url, { version: settings.version, ...sent, ...changes }, { signal: cancel }).catch(async (error) => {
      if (error.status === 409 && !drafts.has(draftKey)) adopt(await get(url));
      throw error;
    });
    const later = drafts.get(draftKey);
    adopt(saved, later !== sent && later?.masks);
  }

  function adopt(saved, unsavedMasks) {
    settings = saved;
    if (unsavedMasks) drafts.set(draftKey, { masks: unsavedMasks, version: saved.version });
    else drafts.delete(draftKey);
    editor.set(unsavedMasks || saved.masks);
    draw();
  }

  function draw() {
    const { source, paused, masks } = settings;
    keep.disabled = discard.disabled = !drafts.has(draftKey);
    [switcher.hidden, take.hidden, address.hidden] = [!source, !isStream(), source in SOURCES];
    switcher.classList.toggle("primary", paused);
    put(switcher, paused ? "Start recording" : "Pause");
    patch(advice, source && paused ? [notice("info", "This camera is paused, and stores nothing. Mask what it must not record, then start it.")] : []);
    patch(about, [facts("list", [
      ["Source", settings.address ?? SOURCES[source] ?? "None: sightings are sent to it"],
      source === "url" && ["Password", settings.has_password ? "Stored" : "None"],
      ["Masks", masks.length ? count(masks.length, "mask") : "None"],
      ["Time zone", settings.zone ?? `${site.zone}, the site's`],
      ["Node", settings.node ?? "The head"],
      ["Position", h("a", { href: "#/plan" }, settings.position?.join(", ") ?? "Not placed")],
    ])]);
  }

  async function takeFrame() {
    put(frameNote, h("small", {}, "Connecting to the camera…"));
    try {
      const { image, width, height, taken } = await fetchFrame(name);
      Object.assign(picture, { src: `data:image/jpeg;base64,${image}`, hidden: false });
      editor.stage.style.setProperty("--shape", width / height);
      put(frameNote, h("small", {}, `${width} × ${height}, taken ${moment(taken, settings.zone ?? site.zone)}. Saved masks are filled in on the camera's node.`));
    } catch (error) {
      picture.hidden = true;
      put(frameNote, notice("error", `No frame. ${error.message}`));
    }
  }

  const changeZone = () => ask("Change the time zone", zoneField(settings.zone), h("button.primary", {}, "Save"),
    ({ zone }, cancel) => save({ zone: zone.trim() || null }, cancel));
  const remove = () => confirmFirst(`Remove ${name}?`,
    "It stops recording, and its address and masks are forgotten. Its sightings leave searches, and stay on its node until they expire.",
    "Remove camera", async (cancel) => {
      await call("DELETE", url, undefined, { signal: cancel });
      drafts.delete(draftKey);
      location.hash = "#/cameras";
    });
  let frameIsDue = isStream() && settings.paused;

  async function refresh() {
    const [camera] = await get(path`/v1/cameras?name=${name}`);
    patch(healthBox, [describeHealth(camera)]);
    if (frameIsDue && camera?.sightings != null) {
      frameIsDue = false;
      take.click();
    }
  }

  put(frameNote, h("small", {}, frameIsDue ? "A frame is taken once the camera is up."
    : isStream() ? "Taking a frame is recorded in the audit log." : "Only a stream gives a frame. The masks still apply to its video."));
  editor.set(drafts.get(draftKey)?.masks ?? settings.masks);
  draw();
  await refresh();
  keepFresh(REFRESH_MS, signal, refresh, (error) => error && patch(healthBox, [notice("warn", `Not known. ${error.message}`)]));
  return [
    h("div.heading", {},
      h("div.grow", {}, h("a", { href: "#/cameras" }, "All cameras"), h("h1", { title: name }, h("bdi", {}, name))),
      h("div.actions", {}, button(".quiet", remove, "Remove"), switcher)),
    h("div.page.columns", {},
      h("div.stack", {}, advice, panel("Privacy masks", [take, discard, keep],
        editor.stage, frameNote, editor.tools,
        h("small", {}, "Drag across the frame to draw a mask. Move a corner by dragging it or with the arrow keys; Delete takes it out, and a small dot adds one."),
        h("small", {}, "A mask does not reach what is stored already. ", h("a", { href: "#/erasure" }, "Erasure"), " can remove that."))),
      h("aside.stack", {},
        panel("Health", null, healthBox),
        panel("Settings", null, about, h("div.actions", {}, button("", changeZone, "Change zone"), address)))),
  ];
}
