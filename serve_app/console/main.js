// The frame around the pages: who is signed in, the bar, and which page the address names.

import { SESSION, get, turnPage } from "./lib/api.js";
import { h, put } from "./lib/dom.js";
import { watchFollows } from "./lib/follows.js";
import { actFor, announce, lastSignedIn } from "./lib/identity.js";
import { isAway, presence } from "./lib/presence.js";
import { Search } from "./lib/search.js";
import { PAGES } from "./pages.js";
import { showAlerts } from "./parts/alert-tray.js";
import { busy, button, empty, iconButton, loading, notice, toast } from "./parts/widgets.js";
import { coverWhileLocked, signIn, signInView, signOut } from "./views/sign-in.js";

const [bar, main, away] = ["bar", "view", "away"].map((id) => document.getElementById(id));
let session = null;

const refusal = (message) => Object.assign(new Error(message), { status: 403 });
const mayOpen = (page) => !page.admin || session.user.role === "admin";

function switchTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  root.dataset.theme = localStorage.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
}

function drawBar(current) {
  const { user, site } = session;
  const out = button(".quiet", () => busy(out, () => Search.allSent().then(signOut)), "Sign out");
  bar.hidden = false;
  put(bar,
    h("a.brand", { href: "#/" }, h("img", { src: "icon.svg", alt: "" }), "crosscam"),
    h("nav", { "aria-label": "Main" }, [...PAGES].map(([name, page]) => page.bar && mayOpen(page)
      && h("a", { href: `#/${name}`, "aria-current": name === current && "page" }, page.bar))),
    h("span.site", { dir: "auto" }, site.name),
    site.simulated && h("span.tag.warn", {}, "Simulated data"),
    iconButton("theme", "Switch between light and dark", switchTheme),
    h("span.user", {}, user.name),
    out);
}

function showPresence() {
  put(away, isAway() && notice("warn", h("strong", {}, "The site is away."), " Keep this page open: it goes on when the site is back."));
  away.togglePopover(isAway());
}

function askToSignIn(message) {
  document.title = "Sign in · crosscam";
  put(main, signInView(message, (user) => open(user).then(route)));
  main.querySelector("input").focus();
}

async function open(user) {
  if (!["admin", "operator"].includes(user.role)) throw refusal("The console is for operators and admins.");
  actFor(user.name);
  const first = !session;
  session = { user, site: await get("/v1/site") };
  if (first) watchFollows();
  Search.sendLeftOvers().catch((error) => toast(`An answer was not saved. ${error.message}`, "error"));
}

/** Take up the sign-in of a link's code, or else the one that the browser has. */
async function resume(code) {
  const user = code && (await signIn(code).catch((error) => (lastSignedIn() ? null : Promise.reject(error))));
  if (user && session && user.name !== session.user.name) location.reload();
  else if (user) await open(user);
  else if (!session && lastSignedIn()) await open(await get(SESSION));
}

function failure(error) {
  const gone = error.status === 404;
  return [
    h("h1.unseen", {}, "Error"),
    empty("alert", gone ? "Not found" : error.status === 403 ? "Not allowed" : "Something went wrong",
      h("p", { role: "alert" }, error.message),
      gone && h("p", {}, "It may have been closed, have expired, or not be shared with you."),
      error.status < 429 ? h("a.button", { href: "#/" }, "New search") : button("", route, "Try again")),
  ];
}

async function route() {
  const code = location.hash.match(/^#code=(.+)/)?.[1];
  if (code) history.replaceState(null, "", "#/");
  const [, name = "", argument = ""] = location.hash.split("/");
  const page = PAGES.get(name) ?? PAGES.get("");
  const signal = turnPage();
  for (const dialog of document.querySelectorAll("dialog:not(.lock)")) dialog.close();
  document.title = `${page.title} · crosscam`;
  put(main, loading());
  try {
    await resume(code);
    if (!session) return askToSignIn();
    drawBar(page.under ?? name);
    if (!mayOpen(page)) throw refusal("This page is for admins.");
    const content = await page.view({ ...session, argument: decodeURIComponent(argument), signal });
    if (signal.aborted) return;
    put(main, content);
    scrollTo(0, 0);
    (main.querySelector("[data-first]") ?? main).focus({ preventScroll: true });
  } catch (error) {
    if (signal.aborted) return;
    if (session || !(error.status < 429)) return put(main, failure(error));
    announce(null);
    askToSignIn(error.status === 401 && !code ? "Your session has ended. Sign in to go on." : error.message);
  }
}

if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
addEventListener("hashchange", route);
// The first click of a double click may have moved the focus on purpose.
addEventListener("mousedown", (event) => event.detail > 1 && event.target.closest("button") && event.preventDefault());
addEventListener("beforeunload", (event) => Search.anyUnsent() && event.preventDefault());
presence.addEventListener("change", showPresence);
coverWhileLocked();
showAlerts();
route();
