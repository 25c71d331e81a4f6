// A clip's picture with its subject's box. While it stands, anyone in it can be boxed and searched for.

import { h, put } from "../lib/dom.js";
import { startFrom } from "../lib/draft.js";
import { duration } from "../lib/format.js";
import { boxEditor, placeBox } from "../parts/box-editor.js";
import { frameQuery } from "../parts/origin.js";
import { busy, button, crop } from "../parts/widgets.js";

function hintFor(video, box, offered) {
  if (video.playing) return "Pause to box someone, such as a companion.";
  if (box) return "The search starts from this camera and time.";
  return offered.length ? "Click their yellow box, or drag your own." : "Drag a box around them.";
}

function remarkOn({ clip, element }) {
  const gap = clip.gaps.find(([from, to]) => from <= element.currentTime && element.currentTime < to);
  if (gap) return `The camera has no video for ${duration(gap[1] - gap[0])} here.`;
  return clip.frames.some((frame) => frame.subject) ? "" : "The camera has no box for this visit.";
}

/** Return `{picture, tools, draw}`. `onLostFocus()` is called before a box that has the focus goes. */
export function scene(video, { zone, reason }, onLostFocus) {
  const { clip } = video;
  const size = [clip.width, clip.height];
  const choice = { size, picture: video.element, box: null };
  const editor = boxEditor(choice, draw, "Clear the box");
  const [subject, remark, hint] = [h("div.subject"), h("p.remark", { role: "status" }), h("small", { role: "status" })];
  const search = button(".primary", () => search.ariaDisabled === "true" || busy(search, startSearch), "Search for them");
  const inFrame = (box) => box.map((value, edge) => Math.min(size[edge % 2], Math.max(0, Math.round(value))));
  const say = (element, text) => element.textContent === text || put(element, text);
  let [offeredAt, offered] = [null, []];

  async function startSearch() {
    const [image, { box }, { time }] = [video.capture(), choice, video];
    const photo = { name: `A frame of ${clip.camera}`, image, preview: image, picture: crop(image, "The frame"), size, box, offered };
    await photo.picture.decode();
    startFrom(frameQuery(photo, clip.camera, time, zone), reason);
  }

  function draw() {
    const { frame, playing, index } = video;
    const standsAt = playing ? null : index;
    if (standsAt !== offeredAt) {
      if (editor.stage.contains(document.activeElement)) onLostFocus();
      offeredAt = standsAt;
      offered = playing ? [] : [frame.subject, ...frame.others].filter(Boolean).map(inFrame);
      editor.offer(offered);
      if (choice.box) editor.set(null);
    }
    subject.hidden = !frame.subject;
    if (frame.subject) placeBox(subject, frame.subject, size);
    search.ariaDisabled = !(choice.box && video.still);
    say(remark, remarkOn(video));
    say(hint, hintFor(video, choice.box, offered));
  }

  editor.stage.append(subject, remark);
  editor.stage.addEventListener("pointerdown", () => video.pause(), true);
  editor.edges.addEventListener("focusin", () => video.pause());
  return { picture: editor.stage, tools: [h("h3", {}, "Search for someone here"), hint, editor.edges, search], draw };
}
