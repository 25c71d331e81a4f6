// What leads from a sighting to its video: in the player, or in the site's own recorder.

import { h, icon } from "../lib/dom.js";
import { button, once } from "../parts/widgets.js";

export const playButton = (label, play) => button(".play", once(play), icon("play"), label);

export const recorderLink = ({ playback_url }) =>
  playback_url && h("a.button", { href: playback_url, target: "_blank", rel: "noopener noreferrer" }, "Open in the recorder", icon("outside"));
