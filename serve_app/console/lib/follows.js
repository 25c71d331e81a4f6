// The follows that the user may see, and their alerts, kept up to date whichever page is showing.
//
// A stream is open only while a follow runs. A browser allows a site six connections, so one tab
// reads it, and passes its events on to the others.

import { call, get, path } from "./api.js";
import { readEvents } from "./events.js";
import { actingFor } from "./identity.js";
import { pause } from "./presence.js";

const READ_EVERY_MS = 20_000;
const RECONNECT_MS = 500;
const byId = new Map();
/** Alerts by id, without their crops: a copy here would outlast an erasure. */
const alerts = new Map();
let [changes, listening, tabs, everRead] = [0, null, null, false];

/** Fires "change" for any change, "alert" once for each alert, and "ended" when a follow stops running. */
export const follows = new EventTarget();
export const allFollows = () => [...byId.values()];
export const followOf = (searchId) => byId.get(searchId);
export const allAlerts = () => [...alerts.values()];
export const isRunning = (follow) => Boolean(follow) && !follow.ended;

const fire = (name, detail) => follows.dispatchEvent(new CustomEvent(name, { detail }));
const lastNumber = () => allAlerts().reduce((last, { number }) => Math.max(last, number), 0);
const urlOf = (searchId) => path`/v1/searches/${searchId}/follow`;

function takeFollow(follow) {
  const before = byId.get(follow.search_id);
  byId.set(follow.search_id, follow);
  if (isRunning(before) && !isRunning(follow)) fire("ended", follow);
}

function takeAlert(alert) {
  if (alerts.has(alert.id)) return;
  alerts.set(alert.id, { ...alert, result: { ...alert.result, image: null } });
  fire("alert", alert);
}

function take(name, data) {
  changes++;
  if (name === "follow") takeFollow(data);
  if (name === "alert") takeAlert(data);
  changed();
}

function share(name, data) {
  take(name, data);
  tabs.postMessage([name, data]);
}

function changed() {
  const wanted = allFollows().some(isRunning);
  if (wanted && !listening) listen((listening = new AbortController()).signal);
  if (!wanted && listening) {
    listening.abort();
    listening = null;
  }
  fire("change");
}

/** Read the list, and the alerts that this tab lacks. It waits while the site is away or the tab is locked. */
export async function readFollows() {
  const [before, read] = [changes, (url) => get(url, { signal: null })];
  const listed = await read("/v1/follows");
  if (changes !== before) return readFollows(); // The stream has told of something newer.
  const ids = new Set(listed.map((follow) => follow.search_id));
  for (const id of byId.keys()) if (!ids.has(id)) byId.delete(id);
  for (const alert of alerts.values()) if (!ids.has(alert.search_id)) alerts.delete(alert.id);
  const hasNews = (follow) => follow.alerts !== (byId.get(follow.search_id)?.alerts ?? 0) || follow.ended !== byId.get(follow.search_id)?.ended;
  const raised = [];
  for (let more = listed.some(hasNews); more;) {
    const page = await read(`/v1/alerts?images=false&after=${raised.at(-1)?.number ?? (everRead ? lastNumber() : 0)}`);
    raised.push(...page);
    more = page.length > 0;
  }
  everRead = true;
  if (changes === before) listed.forEach(takeFollow);
  raised.forEach(takeAlert);
  changed();
}

async function listen(signal) {
  const read = () => readEvents(`/v1/alerts?after=${lastNumber()}`, signal, share);
  while (!signal.aborted) {
    // Locks need TLS or localhost. Without them, each tab has a stream of its own.
    await (navigator.locks?.request(`alerts ${actingFor()}`, { signal }, read) ?? read()).catch(() => {});
    await pause(RECONNECT_MS);
    await readFollows().catch(() => {});
  }
}

/** Hear of a search that the tab's stream leaves out: another user's, which an admin has open. */
export async function overhear(searchId, signal, onAlert) {
  for (let after = 0; !signal.aborted; await pause(RECONNECT_MS).then(readFollows).catch(() => {})) {
    await readEvents(path`/v1/alerts?search_id=${searchId}&after=${after}`, signal, (name, data) => {
      if (name === "follow") return take(name, data);
      after = data.number;
      onAlert(data);
    });
  }
}

/** Start a search's follow, or renew it. */
export async function startFollow(searchId, fields, signal) {
  share("follow", await call("PUT", urlOf(searchId), fields, { signal }));
}

export async function stopFollow(searchId, signal) {
  share("follow", await call("DELETE", urlOf(searchId), undefined, { signal }));
}

/** Begin, once the tab has a user. Follows that are started elsewhere are noticed a little later. */
export async function watchFollows() {
  tabs = new BroadcastChannel(`follows ${actingFor()}`);
  tabs.onmessage = ({ data }) => take(...data);
  for (;; await pause(READ_EVERY_MS)) await readFollows().catch(() => {});
}
