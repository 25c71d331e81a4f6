// The console's pages, by the first part of their address: #/NAME/ARGUMENT.
//
// - `view({user, site, argument, signal})` returns the page's elements. `signal` fires when it is left.
// - `bar` gives the page a link in the bar; `under` names the page whose link is marked in its place.
// - `admin` keeps it, and its link, from other users.

import { camerasView } from "./views/cameras.js";
import { caseView, casesView } from "./views/cases.js";
import { searchView } from "./views/search.js";
import { startView } from "./views/start.js";

export const PAGES = new Map([
  ["", { view: startView, title: "New search", bar: "Search" }],
  ["browse", { view: startView, title: "New search", under: "" }],
  ["search", { view: searchView, title: "Search", under: "" }],
  ["cases", { view: casesView, title: "Cases", bar: "Cases" }],
  ["case", { view: caseView, title: "Case", under: "cases" }],
  ["cameras", { view: camerasView, title: "Cameras", bar: "Cameras" }],
]);
