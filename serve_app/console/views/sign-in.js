// Signing in: at first, and again over a page whose sign-in has ended.

import { SESSION, call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { actFor, actingFor, announce, identity, isLocked, lastSignedIn } from "../lib/identity.js";
import { button, dialog, field, form, notice } from "../parts/widgets.js";

/** Trade a token, or a link's code, for a session. Return its user. */
export async function signIn(secret) {
  const user = await call("POST", SESSION, { secret }, { repeatable: true });
  announce(user.name);
  return user;
}

export async function signOut() {
  await call("DELETE", SESSION).catch((error) => error.status === 401 || Promise.reject(error));
  announce(null);
  location.replace("./");
}

function tokenForm(onUser) {
  const token = h("input", { name: "secret", type: "password", required: true, autocomplete: "off" });
  return form({
    content: field("Token", token, "Your admin issues it. The first is in the site's folder, in the file “token”."),
    action: h("button.primary.wide", {}, "Sign in"),
    submit: ({ secret }) => signIn(secret).then(onUser),
  });
}

export function signInView(message, onUser) {
  return h("section.panel.sign-in.stack", {},
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", {}, "Sign in to crosscam"),
    message && notice("warn", message),
    tokenForm(onUser),
    h("small", {}, "Searches, browsing and exports are recorded under your name."));
}

function lockScreen() {
  const [mine, theirs] = [actingFor(), lastSignedIn()];
  const replaced = theirs && theirs !== mine;
  // Another user gets a fresh page: nothing typed or unsent is theirs.
  const onUser = ({ name }) => (name === mine ? actFor(mine) : location.reload());
  const element = dialog("Sign in again", () => h("div.stack", {},
    notice("warn", replaced ? `Another tab has signed in as ${theirs}.` : "Your session has ended.",
      ` Sign in as ${mine} to go on where you were.`),
    tokenForm(onUser),
    replaced ? button("", () => location.reload(), `Go on as ${theirs}`) : button("", signOut, "Sign out")));
  element.className = "lock";
  element.setAttribute("closedby", "none");
  return element;
}

/** Hide the page, and keep all that is on it, whenever the tab has to sign in again. */
export function coverWhileLocked() {
  let [cover, coveredFor] = [null, null];
  const update = () => {
    if (isLocked() && cover?.open && coveredFor === lastSignedIn()) return;
    cover?.close();
    [cover, coveredFor] = [isLocked() ? lockScreen() : null, lastSignedIn()];
    cover?.addEventListener("close", update);
  };
  identity.addEventListener("change", update);
}
