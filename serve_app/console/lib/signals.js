// Drawing an operator's attention: a sound or a system notification, if they have asked for one.

const NOTES_HZ = [880, 1175];
const NOTE_S = 0.16;
let audio = null;

export const wants = (kind) => localStorage[`alert ${kind}`] === "yes";
export const canNotify = () => isSecureContext && "Notification" in window;

/** Turn "sound" or "notification" on or off. Return whether it is on: the browser may refuse. */
export async function choose(kind, on) {
  if (on && kind === "notification") on = (await Notification.requestPermission()) === "granted";
  localStorage[`alert ${kind}`] = on ? "yes" : "no";
  if (on && kind === "sound") chime();
  return on;
}

/** A browser keeps a page silent until someone has clicked or typed in it. */
export const isMuted = () => wants("sound") && !navigator.userActivation.hasBeenActive;

export function chime() {
  if (!wants("sound") || isMuted()) return;
  audio ??= new AudioContext();
  NOTES_HZ.forEach((frequency, index) => {
    const [tone, level] = [new OscillatorNode(audio, { frequency }), new GainNode(audio)];
    const start = audio.currentTime + index * NOTE_S;
    level.gain.setValueAtTime(0.3, start).exponentialRampToValueAtTime(0.001, start + 2 * NOTE_S);
    tone.connect(level).connect(audio.destination);
    tone.start(start);
    tone.stop(start + 2 * NOTE_S);
  });
}

/** The system keeps notifications and may show them on a locked screen, so give no crop and no reason. */
export function notify(tag, title, body, address) {
  if (!wants("notification") || !canNotify() || Notification.permission !== "granted") return;
  new Notification(title, { body, tag, icon: "icon.svg" }).onclick = () => {
    focus();
    location.hash = address;
  };
}
