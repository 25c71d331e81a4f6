// Whom this tab acts for. Tabs share one cookie, so each request names the user that its page shows.

/** Fires "change" when the tab is locked, when it is unlocked, and when another tab signs in or out. */
export const identity = new EventTarget();
let user = null;
let lock = null;

const changed = () => identity.dispatchEvent(new Event("change"));
export const actingFor = () => user;
export const isLocked = () => lock !== null;
/** Who last signed in on this browser. The cookie itself is hidden from scripts. */
export const lastSignedIn = () => JSON.parse(localStorage.session ?? "{}").name ?? null;

/** Act for `name`, or with null for nobody. Requests that waited for this same user go on. */
export function actFor(name) {
  if (name === user) lock?.resolve();
  [user, lock] = [name, null];
  changed();
}

/** Tell the other tabs of a sign-in, or with null of a sign-out. */
export function announce(name) {
  localStorage.session = JSON.stringify({ name, at: Date.now() });
}

/** Hold this tab's requests until its user has signed in again. */
export function requireSignIn() {
  lock ??= Promise.withResolvers();
  changed();
}

export const whenSignedIn = async () => lock?.promise;

addEventListener("storage", ({ key }) => {
  if (!user || key !== "session") return;
  if (lastSignedIn() === user) actFor(user);
  else requireSignIn();
});
