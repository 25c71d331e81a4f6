// Between an instant and what the clocks of a zone show, written as "2026-06-01T08:00:00".

const DAY_MS = 86_400_000;
const formats = new Map();

export function wallTime(instant, timeZone) {
  if (!formats.has(timeZone)) {
    formats.set(timeZone, new Intl.DateTimeFormat("sv-SE", { dateStyle: "short", timeStyle: "medium", timeZone }));
  }
  return formats.get(timeZone).format(new Date(instant)).replace(" ", "T");
}

/** The instants, in order, at which a zone's clocks show `text`: none or two where they change. */
export function instantsOf(text, zone) {
  const shown = (instant) => Date.parse(`${wallTime(instant, zone)}Z`);
  const wanted = Date.parse(`${text}Z`);
  const candidates = [wanted - DAY_MS, wanted + DAY_MS].map((near) => wanted - (shown(near) - near));
  return [...new Set(candidates)].filter((instant) => shown(instant) === wanted).sort((a, b) => a - b);
}

export const wholeSecond = (time) => Math.floor(new Date(time) / 1000) * 1000;

/** The last microsecond of the second that starts at `time`, so that "until" takes in all of it. */
export const endOfSecond = (time) => time && time.replace(/\.\d+Z$/, ".999999Z");
