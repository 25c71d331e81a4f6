// The one way to reach the site's HTTP API.
//
// A request waits while the site is away or the sign-in has ended, and is then sent again, so a
// page handles only real refusals. Each is an Error with the site's own message and a `status`.

import { h } from "./dom.js";
import { noteSiteTime } from "./format.js";
import { actingFor, requireSignIn, whenSignedIn } from "./identity.js";
import { outwait, pause, whenPresent } from "./presence.js";

export const SESSION = "/v1/session";
const SLOW_MS = 4000;
const REPEAT_AFTER_MS = 120_000;
const MOST_FAILURES = 3;
const MOST_PAUSES_AFTER_ABSENCE = 15;
const BUSY = [429, 503];
const LOST = "The reply from the site was lost, so this may or may not have been done. Check before you try again.";
let page = new AbortController();

/** Build a path, with each value as one segment: path`/v1/cases/${id}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** A value for `request_id`. Unlike `crypto.randomUUID`, it works without TLS too. */
export const newId = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

/** Return `post(body, signal)`, which makes one thing at `url`, however often the same body has to be sent. */
export function creator(url) {
  let [unanswered, id] = [null, null];
  return async (body, signal) => {
    if (JSON.stringify(body) !== unanswered) [unanswered, id] = [JSON.stringify(body), newId()];
    const reply = await call("POST", url, { ...body, request_id: id }, { repeatable: true, signal });
    unanswered = null;
    return reply;
  };
}

/** End the page that is showing, with its reads, and return the signal that ends the next one. */
export function turnPage() {
  page.abort();
  page = new AbortController();
  return page.signal;
}

const parse = (bytes) => JSON.parse(new TextDecoder().decode(bytes));

export const headersFor = (url) => ({ "x-crosscam-console": "1", ...(actingFor() && url !== SESSION && { "x-crosscam-user": actingFor() }) });

/** One try. Return `{bytes}`, or the site's refusal `{status, detail}`, or else `{mayHaveArrived}`. */
async function attempt(method, url, body, signal, asFile) {
  const headers = headersFor(url);
  if (body) headers["content-type"] = "application/json";
  const slow = setInterval(outwait, SLOW_MS);
  try {
    const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal });
    noteSiteTime(response.headers.get("date"));
    const [{ ok, status }, bytes] = [response, await (asFile && response.ok ? response.blob() : response.arrayBuffer())];
    if (ok) return { bytes };
    if (response.headers.get("content-type")?.includes("json")) return { status, detail: parse(bytes).detail };
    // Any other reply is that of a proxy in front of the site. Some say 404 while it is away.
    if (status === 404 || status >= 500) return { mayHaveArrived: status !== 404 };
    return { status, detail: `the site answered ${status}` };
  } catch {
    return { mayHaveArrived: true };
  } finally {
    clearInterval(slow);
  }
}

function unlessAborted(promise, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason), { once: true });
    promise.then(resolve, reject);
  });
}

async function request(method, url, body, options = {}) {
  const { patient = false, repeatable = patient || method !== "POST", signal = method === "GET" ? page.signal : undefined } = options;
  let [failures, pauses, repeated] = [0, 0, false];
  for (;;) {
    await unlessAborted(whenPresent().then(url === SESSION ? null : whenSignedIn), signal);
    const limits = [signal, repeatable && !options.asFile && AbortSignal.timeout(REPEAT_AFTER_MS)].filter(Boolean);
    const { bytes, status, detail, mayHaveArrived } = await attempt(method, url, body, AbortSignal.any(limits), options.asFile);
    signal?.throwIfAborted();
    if (bytes) return bytes;
    if (!status) {
      const wasAway = outwait();
      if (mayHaveArrived && !repeatable) throw new Error(LOST);
      repeated ||= mayHaveArrived;
      if (await unlessAborted(wasAway, signal)) pauses = MOST_PAUSES_AFTER_ABSENCE;
      else if (++failures < MOST_FAILURES) continue;
      else if (patient) await pause(1000);
      else throw new Error(method === "GET" ? "The site's reply keeps getting lost. Try again." : LOST);
    } else if (status === 401 && url !== SESSION && actingFor()) {
      requireSignIn();
    } else if (BUSY.includes(status) && repeatable && (patient || pauses-- > 0)) {
      await pause(1000);
    } else if (status === 404 && method === "DELETE" && repeated) {
      return new ArrayBuffer(0);
    } else {
      throw Object.assign(new Error(detail[0].toUpperCase() + detail.slice(1)), { status });
    }
  }
}

/**
 * Send a request, and return its reply. Options:
 * - `repeatable`: sending it twice does no more than once. It is assumed of all but POST.
 * - `patient`: repeatable, and also sent again for as long as the site says that it is busy.
 * - `signal`: stops the trying, with an error for which `wasCancelled` holds. A GET stops with its page.
 */
export async function call(method, url, body, options) {
  const bytes = await request(method, url, body, options);
  return bytes.byteLength ? parse(bytes) : null;
}

export const get = (url, options) => call("GET", url, undefined, options);
export const wasCancelled = (error) => error.name === "AbortError";

/** Have the browser save what `url` returns as a file, however long the site takes to make it. */
export const download = async (url, name) => saveAs(await request("GET", url, undefined, { signal: null, asFile: true }), name);

export function saveAs(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

/** Return `site` with more cameras, such as removed ones that a search still names, and `zoneOf(camera)`. */
export function withCameras(site, more) {
  const cameras = [...(site.cameras ?? []), ...more];
  const zones = new Map(cameras.map((camera) => [camera.name, camera.zone]));
  return { ...site, cameras, zoneOf: (camera) => zones.get(camera) ?? site.zone };
}

/** Return the site's settings and cameras, with `zoneOf(camera)`. */
export async function loadSite() {
  return withCameras(...(await Promise.all([get("/v1/site"), get("/v1/cameras")])));
}
