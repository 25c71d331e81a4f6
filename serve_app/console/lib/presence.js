// Whether the site is there. While it is not, everything that needs it waits here.

const PROBE_EVERY_MS = 500;
const PROBE_LIMIT_MS = 3000;
let absence = null;

/** Fires "change" when the site goes away, and when it is back. */
export const presence = new EventTarget();
export const isAway = () => absence !== null;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const answers = () => fetch("/healthz", { cache: "no-store", signal: AbortSignal.timeout(PROBE_LIMIT_MS) })
  .then((response) => response.ok, () => false);

function setAbsence(value) {
  absence = value;
  presence.dispatchEvent(new Event("change"));
}

async function waitOut() {
  do await pause(PROBE_EVERY_MS);
  while (!(await answers()));
  setAbsence(null);
}

/** Resolve at once, unless the site is known to be away. */
export const whenPresent = async () => absence;

/** Look for the site, and wait for it if it is away. Return whether it was. */
export async function outwait() {
  if (!absence && (await answers())) return false;
  if (!absence) setAbsence(waitOut());
  await absence;
  return true;
}
