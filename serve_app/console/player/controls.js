// The buttons, slider and keys that move through a clip.

import { h, icon, put } from "../lib/dom.js";
import { arrowStep } from "../lib/gestures.js";
import { button, iconButton } from "../parts/widgets.js";

const SPEEDS = [0.25, 0.5, 1, 2, 4];

/** Return `{element, focus, onKey, use(video), draw(timeText)}`. They outlast a clip, and so keep the focus. */
export function controls() {
  let [video, shownAsPlaying] = [null, null];
  const toggle = () => (video?.playing ? video.pause() : video?.play());
  const play = button(".toggle", toggle);
  const steps = [iconButton("back", "Previous frame", () => video?.step(-1)), iconButton("forward", "Next frame", () => video?.step(1))];
  const slider = h("input", { type: "range", min: 0, step: "any", "aria-label": "Place in the clip",
    oninput: () => video?.goTo(video.indexAt(slider.valueAsNumber)) });
  const setSpeed = () => video && (video.element.defaultPlaybackRate = video.element.playbackRate = Number(speed.value));
  const speed = h("select", { "aria-label": "Speed", onchange: setSpeed },
    SPEEDS.map((value) => h("option", { value, selected: value === 1 }, `${value}×`)));

  function use(next) {
    video = next;
    for (const each of [play, ...steps, slider]) each.ariaDisabled = !video;
    slider.max = video?.clip.duration_s ?? 0;
    setSpeed();
    draw(null);
  }

  function draw(timeText) {
    const playing = Boolean(video?.playing);
    if (playing !== shownAsPlaying) put(play, playing ? [icon("pause"), "Pause"] : [icon("play"), "Play"]);
    shownAsPlaying = playing;
    if (!slider.matches(":active")) slider.value = video?.element.currentTime ?? 0;
    // A screen reader would read out each frame's time.
    if (!playing) slider.ariaValueText = timeText;
  }

  function onKey(event) {
    if (event.target.matches("select, input:not([type=range])")) return;
    if (event.key === " " && !event.target.matches("button")) {
      event.preventDefault();
      if (!event.repeat) toggle();
    }
    const [right, down] = arrowStep(event, 1) ?? [];
    if (right || down) video?.step(right || -down);
  }

  play.autofocus = true;
  use(null);
  return { element: h("div.transport", {}, play, steps, slider, speed), focus: () => play.focus(), onKey, use, draw };
}
