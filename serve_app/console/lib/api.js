// The site's HTTP API. A refusal is thrown as an Error with the site's own message and a status.

export const SIGNED_OUT = "signed-out";

/** Build a path, with each value as one segment: path`/v1/cases/${id}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export async function request(method, url, body) {
  const headers = { "x-crosscam-console": "1", ...(body && { "content-type": "application/json" }) };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The site does not answer. Check the connection, then try again.");
  });
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && url !== "/v1/session") dispatchEvent(new Event(SIGNED_OUT));
  const { detail } = await response.json().catch(() => ({ detail: `the site answered ${status}` }));
  throw Object.assign(new Error(detail[0].toUpperCase() + detail.slice(1)), { status });
}

export async function call(method, url, body) {
  const response = await request(method, url, body);
  return response.status === 204 ? null : response.json();
}

export const get = (url) => call("GET", url);

/** Return the site's settings and cameras, with `zoneOf(camera)`. */
export async function loadSite() {
  const [site, cameras] = await Promise.all([get("/v1/site"), get("/v1/cameras")]);
  const zones = new Map(cameras.map((camera) => [camera.name, camera.zone]));
  return { ...site, cameras, zoneOf: (camera) => zones.get(camera) ?? site.zone };
}
