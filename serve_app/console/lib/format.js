// Times, sizes and chances, as an operator reads them.

const STYLES = {
  clock: { timeStyle: "medium", hourCycle: "h23" },
  exact: { hour: "2-digit", minute: "2-digit", second: "2-digit", fractionalSecondDigits: 2, hourCycle: "h23" },
  day: { weekday: "short", day: "numeric", month: "short" },
  date: { weekday: "short", day: "numeric", month: "short", year: "numeric" },
  zone: { timeZoneName: "short" },
  full: { dateStyle: "medium", timeStyle: "long", hourCycle: "h23" },
};
const formats = new Map();
/** A reply's date is in whole seconds and takes a while to arrive, so a smaller difference says nothing. */
const LEAST_SKEW_MS = 5000;
let skewMs = 0;

/** The present by the site's clock, which this computer's may differ from. */
export const siteNow = () => Date.now() + skewMs;

export function noteSiteTime(date) {
  const skew = Date.parse(date) - Date.now();
  if (date) skewMs = Math.abs(skew) > LEAST_SKEW_MS ? skew : 0;
}

function formatOf(style, timeZone) {
  const key = `${style} ${timeZone}`;
  if (!formats.has(key)) {
    formats.set(key, new Intl.DateTimeFormat(undefined, { ...STYLES[style], timeZone }));
  }
  return formats.get(key);
}

const inZone = (style, time, zone) => formatOf(style, zone).format(new Date(time));

export const clock = (time, zone) => inZone("clock", time, zone);
export const exactClock = (time, zone) => inZone("exact", time, zone);
export const day = (time, zone) => inZone("day", time, zone);
export const date = (time, zone) => inZone("date", time, zone);
export const zoneName = (time, zone) =>
  formatOf("zone", zone).formatToParts(new Date(time)).find((part) => part.type === "timeZoneName").value;
/** A short time that is still one instant, even in the hour that a clock change repeats. */
export const dayAndClock = (time, zone) => `${day(time, zone)}, ${clock(time, zone)} ${zoneName(time, zone)}`;
export const moment = (time, zone) => inZone("full", time, zone);
export const secondsBetween = (from, to) => (new Date(to) - new Date(from)) / 1000;
export const number = (value) => value.toLocaleString();
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;
export const byName = new Intl.Collator(undefined, { numeric: true }).compare;

export function duration(seconds) {
  const whole = Math.round(Math.abs(seconds));
  const units = [["d", 86400], ["h", 3600], ["min", 60], ["s", 1]];
  const first = units.findIndex(([, size]) => whole >= size);
  if (first < 0) return "0 s";
  const [[name, size], [smallName, smallSize] = []] = units.slice(first);
  const rest = Math.floor((whole % size) / smallSize);
  return `${number(Math.floor(whole / size))} ${name}${rest ? ` ${rest} ${smallName}` : ""}`;
}

export function bytes(value) {
  if (value < 1e3) return `${value} B`;
  return value < 1e6 ? `${Math.round(value / 1e3)} kB` : `${(value / 1e6).toFixed(1)} MB`;
}

/** A calibrated probability. It never reads as certain. */
export function chance(probability) {
  if (probability > 0.99) return ">99%";
  return probability < 0.01 ? "<1%" : `${Math.round(probability * 100)}%`;
}

/** Someone's own text, to be set in a sentence. If it runs right to left, the sentence keeps its order. */
export const isolated = (text) => (/[\u0590-\uffff]/.test(text) ? `\u2068${text}\u2069` : text);

/** Someone's own text, or `otherwise` if it has nothing that can be seen. */
export const unlessBlank = (text, otherwise) => (/[\p{L}\p{N}\p{P}\p{S}]/u.test(text) ? text : otherwise);

/** The first few of many names. */
export function some(names, most = 6) {
  const rest = names.length - most;
  return names.slice(0, most).map(isolated).join(", ") + (rest > 0 ? ` and ${number(rest)} more` : "");
}
