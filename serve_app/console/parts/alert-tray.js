// Alerts that the operator has not seen yet, in a corner of every page. Each is announced once.

import { path } from "../lib/api.js";
import { h, keptChildren } from "../lib/dom.js";
import { allAlerts, allFollows, followOf, follows } from "../lib/follows.js";
import { count, duration, isolated, secondsBetween, siteNow } from "../lib/format.js";
import { actingFor } from "../lib/identity.js";
import { chime, isMuted, notify } from "../lib/signals.js";
import { button, toast } from "./widgets.js";

const MOST_SHOWN = 3;
const tray = h("section.tray", { "aria-label": "New alerts", "aria-live": "assertive" });
const drawTray = keptChildren(tray);
const addressOf = (searchId) => path`#/search/${searchId}`;

/** For each search, the number of the last alert that was "seen", or "announced", in any tab. */
const marks = (kind) => JSON.parse(localStorage[`alerts ${kind} ${actingFor()}`] ?? "{}");
const isPast = (numbers) => (alert) => alert.number > (numbers[alert.search_id] ?? 0) && !alert.result.verdict;

function mark(kind, alerts) {
  const kept = marks(kind);
  const next = Object.fromEntries(allFollows().map(({ search_id }) => [search_id, kept[search_id]]));
  for (const { search_id, number } of alerts) next[search_id] = Math.max(next[search_id] ?? 0, number);
  localStorage[`alerts ${kind} ${actingFor()}`] = JSON.stringify(next);
}

const unseen = () => allAlerts().filter(isPast(marks("seen"))).filter((alert) => followOf(alert.search_id));

export function markSeen(searchId) {
  const alerts = unseen().filter((alert) => alert.search_id === searchId);
  if (!alerts.length) return;
  mark("seen", alerts);
  draw();
}

function entry(searchId, alerts) {
  const { reason } = followOf(searchId);
  return h("div.arrival.panel.stack.tight", {},
    h("strong", {}, `${count(alerts.length, "new alert")}, ${alerts.length > 1 ? "the latest " : ""}at ${isolated(alerts.at(-1).result.camera)}`),
    h("small", { dir: "auto" }, reason),
    h("div.actions", {},
      button(".quiet", () => markSeen(searchId), "Dismiss"),
      h("a.button", { href: addressOf(searchId), onclick: () => document.querySelector(".follow")?.scrollIntoView({ block: "center" }) }, "Show")));
}

function draw() {
  const newestLast = [...Map.groupBy(unseen(), (alert) => alert.search_id)].sort(([, a], [, b]) => a.at(-1).number - b.at(-1).number);
  drawTray(newestLast.slice(-MOST_SHOWN).map(([id, alerts]) => [alerts.at(-1).id, () => entry(id, alerts)]));
}

function announce() {
  const fresh = unseen().filter(isPast(marks("announced")));
  if (!fresh.length) return;
  if (!isMuted() || !document.hidden) mark("announced", fresh); // Otherwise another tab may sound it.
  chime();
  if (isMuted()) toast("Click anywhere on this page to let it sound alerts.");
  for (const { id, search_id, result } of fresh.slice(-MOST_SHOWN)) {
    const ago = duration(secondsBetween(result.time, siteNow()));
    notify(id, `Possible match at ${isolated(result.camera)}`, `Seen ${ago} ago`, addressOf(search_id));
  }
}

function tellEnd({ detail: { search_id, owner, reason, ended } }) {
  if (owner !== actingFor() || ended !== "expired") return;
  toast(`A follow has run out of time: ${isolated(reason)}`);
  notify(`${search_id} ended`, "A follow has run out of time", "It raises no more alerts.", addressOf(search_id));
}

export function showAlerts() {
  document.body.append(tray);
  follows.addEventListener("change", announce);
  follows.addEventListener("change", draw);
  follows.addEventListener("ended", tellEnd);
  addEventListener("storage", draw);
}
