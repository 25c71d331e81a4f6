// The frame around the views: who is signed in, the bar, and which view the address names.

import { SIGNED_OUT, call, get } from "./lib/api.js";
import { h, put } from "./lib/dom.js";
import { button, empty, iconButton, loading, toastError } from "./parts/widgets.js";
import { camerasView } from "./views/cameras.js";
import { caseView, casesView } from "./views/cases.js";
import { searchView } from "./views/search.js";
import { signInView } from "./views/sign-in.js";
import { startView } from "./views/start.js";

// First part of the address: the view, the page's title, and the bar's entry for it.
const ROUTES = new Map([
  ["", [startView, "New search", ""]],
  ["browse", [startView, "New search", ""]],
  ["search", [searchView, "Search", ""]],
  ["cases", [casesView, "Cases", "cases"]],
  ["case", [caseView, "Case", "cases"]],
  ["cameras", [camerasView, "Cameras", "cameras"]],
]);
const ENTRIES = [["", "Search"], ["cases", "Cases"], ["cameras", "Cameras"]];
const bar = document.getElementById("bar");
const main = document.getElementById("view");
let session = null;
let leaving = new AbortController();

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = localStorage.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

function drawBar(current) {
  const { user, site } = session;
  const signOut = () => call("DELETE", "/v1/session").then(() => askToSignIn(), toastError);
  bar.hidden = false;
  put(bar,
    h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "crosscam"),
    h("nav", { "aria-label": "Main" }, ENTRIES.map(([name, text]) =>
      h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, text))),
    h("span.site", {}, site.name),
    site.simulated && h("span.tag.warn", {}, "Simulated data"),
    iconButton("theme", "Switch between light and dark", switchTheme),
    h("span.user", {}, user.name),
    button(".quiet", signOut, "Sign out"));
}

/** End the view that is showing, and return the signal that ends the next one. */
function leave(title) {
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
  document.title = `${title} · crosscam`;
  return leaving.signal;
}

function askToSignIn(message) {
  leave("Sign in");
  session = null;
  delete localStorage.signedIn;
  bar.hidden = true;
  put(main, signInView(message, (secret) => signIn(secret).then(route)));
  main.querySelector("input").focus();
}

async function signIn(secret) {
  await open(await call("POST", "/v1/session", { secret }));
}

async function open(user) {
  if (!["admin", "operator"].includes(user.role)) {
    throw Object.assign(new Error("The console is for operators and admins."), { status: 403 });
  }
  session = { user, site: await get("/v1/site") };
  // The cookie is hidden from scripts; this spares a visitor who has none a refused request.
  localStorage.signedIn = "yes";
}

function failure(error) {
  const gone = error.status === 404;
  return [
    h("h1.unseen", {}, "Error"),
    empty("alert", gone ? "Not found" : "Something went wrong",
      h("p", { role: "alert" }, error.message),
      gone && h("p", {}, "It may have been closed, have expired, or not be shared with you."),
      gone ? h("a.button", { href: "#/" }, "New search") : button("", route, "Try again")),
  ];
}

async function route() {
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (code) history.replaceState(null, "", "#/");
  const [, name = "", argument = ""] = location.hash.split("/");
  const [view, title, entry] = ROUTES.get(name) ?? ROUTES.get("");
  const signal = leave(title);
  put(main, loading());
  try {
    if (code) await signIn(code).catch((error) => localStorage.signedIn || Promise.reject(error));
    if (!session && localStorage.signedIn) await open(await get("/v1/session"));
    if (!session) return askToSignIn();
    drawBar(entry);
    const content = await view({ ...session, argument: decodeURIComponent(argument), signal });
    if (signal.aborted) return;
    put(main, content);
    scrollTo(0, 0);
    (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted) return;
    if (!session && error.status < 429) askToSignIn(error.message);
    else put(main, failure(error));
  }
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
addEventListener("hashchange", route);
addEventListener(SIGNED_OUT, () => askToSignIn("Your session has ended. Sign in to go on."));
route();
