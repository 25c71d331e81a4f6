// Taking a photo by drop, paste or choice. The site reads it, so any format that it knows can be shown.

import { call } from "../lib/api.js";
import { h, icon, put } from "../lib/dom.js";
import { count, isolated } from "../lib/format.js";
import { boxEditor } from "./box-editor.js";
import { button, crop, loading, notice } from "./widgets.js";

const ask = (what, image, signal) => call("POST", `/v1/photos/${what}`, { image }, { repeatable: true, signal });

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

/** Return a photo: `{name, image, size, preview, picture, box}`. Boxes are in the pixels of `size`. */
async function readPhoto(file, signal) {
  const image = await base64(file);
  const { width, height, image: preview } = await ask("preview", image, signal);
  const picture = crop(preview, "Your photo");
  await picture.decode();
  return { name: file.name, image, size: [width, height], preview, picture, box: null };
}

/** The part of a photo that is searched for. */
export function thumbnail({ picture, size, box }) {
  const [left, top, right, bottom] = (box ?? [0, 0, ...size]).map((value) => (value * picture.naturalWidth) / size[0]);
  const [width, height] = [right - left, bottom - top];
  const scale = 256 / Math.max(width, height);
  const canvas = h("canvas.crop", { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  canvas.getContext("2d").drawImage(picture, left, top, width, height, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** Ask the detector for boxes. Drawing one needs no detector, so a site that has none is no fault. */
async function offerBoxes(photo, editor, hint, signal) {
  photo.offered ??= (await ask("boxes", photo.preview, signal).catch(() => null))?.boxes
    ?.map((box) => box.map((value) => Math.round((value * photo.size[0]) / photo.picture.naturalWidth)));
  if (!photo.offered?.length) return;
  editor.offer(photo.offered);
  put(hint, `The detector offers ${count(photo.offered.length, "box", "boxes")}. Click the target's, or drag your own.`);
}

/**
 * Return `{element, show(photo)}`. `onPhoto(null)` is called as soon as a file is given, `onPhoto(photo)`
 * once it is read, and `onBox()` when its box changes.
 */
export function photoPicker(onPhoto, onBox, signal) {
  const input = h("input", { type: "file", accept: "image/*,.heic,.heif,.tif,.tiff", hidden: true, onchange: () => take(input.files[0]) });
  const choose = button("", () => input.click());
  const body = h("div.bare");
  const element = h("div", {}, body, choose, input);
  let reading = new AbortController();

  function lay(kind, label, ...content) {
    element.className = kind;
    put(choose, label);
    put(body, content);
  }

  function invite(problem) {
    lay("drop", "Choose a file", problem, icon("photo"), h("strong", {}, "Drop or paste a photo"),
      h("span", {}, "A crop of the target, or a whole frame to mark the target in"));
  }

  function show(photo) {
    reading.abort();
    reading = new AbortController();
    if (!photo) return invite();
    const hint = h("p", { role: "status" }, "If this is a whole frame, drag a box around the target.");
    const editor = boxEditor(photo, onBox, "Use the whole photo");
    lay("editor", "Choose another", hint, editor.stage, editor.edges);
    offerBoxes(photo, editor, hint, AbortSignal.any([reading.signal, signal]));
  }

  async function take(file) {
    if (!file) return;
    onPhoto(null);
    lay("drop", "Choose another", loading());
    const wanted = AbortSignal.any([reading.signal, signal]);
    try {
      const photo = await readPhoto(file, wanted);
      if (!wanted.aborted) onPhoto(photo);
    } catch (error) {
      if (!wanted.aborted) invite(notice("error", `${isolated(file.name)} cannot be used. ${error.message}`));
    } finally {
      input.value = "";
    }
  }

  const listen = (type, handler) => addEventListener(type, handler, { signal });
  listen("paste", (event) => take(event.clipboardData.files[0]));
  listen("dragover", (event) => {
    event.preventDefault();
    element.classList.add("over");
  });
  listen("dragleave", () => element.classList.remove("over"));
  listen("drop", (event) => {
    event.preventDefault();
    element.classList.remove("over");
    take(event.dataTransfer.files[0]);
  });
  return { element, show };
}
