// A clip as a video that knows which of its frames is on the screen.

import { h } from "../lib/dom.js";

/** A browser rounds times, so a seek aims this far into its frame. */
const INSIDE_S = 0.004;

function fileOf(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return new Blob([bytes], { type: "video/mp4" });
}

export class ClipVideo {
  element = h("video", { playsinline: true, disablepictureinpicture: true, "aria-label": "The clip" });
  /** Of the frame that is showing. */
  index = 0;
  playing = false;
  /** Of the frame that it is on, or on its way to. Quick steps count from it. */
  #wanted = 0;

  /** `on` is `{change(), end(), fault()}`. The signal lets go of the video. */
  constructor(clip, on, signal) {
    Object.assign(this, { clip, on });
    const video = this.element;
    const url = URL.createObjectURL(fileOf(clip.video));
    const listen = (type, handle) => video.addEventListener(type, handle, { signal });
    const follow = () => video.requestVideoFrameCallback((_, { mediaTime }) => {
      if (signal.aborted) return;
      if (this.playing) this.#show(this.indexAt(mediaTime));
      follow();
    });
    listen("seeked", () => video.seeking || this.#show(this.indexAt(video.currentTime)));
    listen("timeupdate", () => this.playing && on.change());
    // The browser's own menu, or a media key, can start and stop it too.
    listen("play", () => video.paused || this.playing || this.play());
    listen("pause", () => video.paused && !video.ended && this.pause());
    listen("ended", () => {
      if (!this.playing) return;
      this.playing = false;
      this.#wanted = clip.frames.length - 1;
      this.#show(this.#wanted);
      on.end();
    });
    listen("error", on.fault);
    signal.addEventListener("abort", () => {
      video.removeAttribute("src");
      video.load();
      URL.revokeObjectURL(url);
    });
    Object.assign(video, { muted: true, src: url });
    follow();
  }

  get frame() {
    return this.clip.frames[this.index];
  }

  /** When the frame was taken, in milliseconds since 1970. */
  get time() {
    return Date.parse(this.clip.start) + Math.round(1000 * this.frame.at_s);
  }

  /** Whether it stands on `frame`, and is not on its way to another. */
  get still() {
    return !this.playing && !this.element.seeking && this.index === this.#wanted;
  }

  indexAt(seconds) {
    return Math.max(0, this.clip.frames.findLastIndex((frame) => frame.at_s <= seconds + INSIDE_S / 2));
  }

  play() {
    this.playing = true;
    // A pause cuts this promise short, and a fault has its own event.
    this.element.play().catch(() => {});
    this.on.change();
  }

  /** Stop on the frame that is showing, which the video's own clock may have passed. */
  pause() {
    if (this.playing) this.goTo(this.#wanted);
  }

  step(by) {
    this.goTo(this.#wanted + by);
  }

  goTo(index) {
    this.#wanted = Math.min(this.clip.frames.length - 1, Math.max(0, index));
    this.playing = false;
    this.element.pause();
    this.element.currentTime = this.clip.frames[this.#wanted].at_s + INSIDE_S;
    this.on.change();
  }

  /** Return the frame as a JPEG, in base64. */
  capture() {
    const { width, height } = this.clip;
    const canvas = h("canvas", { width, height });
    canvas.getContext("2d").drawImage(this.element, 0, 0, width, height);
    return canvas.toDataURL("image/jpeg", 0.95).split(",")[1];
  }

  #show(index) {
    this.index = index;
    if (this.playing) this.#wanted = index;
    this.on.change();
  }
}
