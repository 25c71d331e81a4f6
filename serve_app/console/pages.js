// The console's pages, by the first part of their address: #/NAME/ARGUMENT.
//
// - `view({user, site, argument, signal})` returns the page's elements. `signal` fires when it is left.
// - `bar` gives the page a link in the bar; `under` names the page whose link is marked in its place.
// - `admin` keeps it, and its link, from other users.

import { auditView } from "./admin/audit.js";
import { cameraView } from "./admin/camera.js";
import { erasureView } from "./admin/erasure.js";
import { modelView } from "./admin/model.js";
import { planView } from "./admin/plan.js";
import { usersView } from "./admin/users.js";
import { camerasView } from "./views/cameras.js";
import { caseView, casesView } from "./views/cases.js";
import { followsView } from "./views/follows.js";
import { searchView } from "./views/search.js";
import { startView } from "./views/start.js";

export const PAGES = new Map([
  ["", { view: startView, title: "New search", bar: "Search" }],
  ["browse", { view: startView, title: "New search", under: "" }],
  ["search", { view: searchView, title: "Search", under: "" }],
  ["follows", { view: followsView, title: "Follows", bar: "Follows" }],
  ["cases", { view: casesView, title: "Cases", bar: "Cases" }],
  ["case", { view: caseView, title: "Case", under: "cases" }],
  ["cameras", { view: camerasView, title: "Cameras", bar: "Cameras" }],
  ["camera", { view: cameraView, title: "Camera", under: "cameras", admin: true }],
  ["users", { view: usersView, title: "Users", bar: "Admin", admin: true }],
  ["audit", { view: auditView, title: "Audit log", under: "users", admin: true }],
  ["erasure", { view: erasureView, title: "Erasure", under: "users", admin: true }],
  ["model", { view: modelView, title: "Site model", under: "users", admin: true }],
  ["plan", { view: planView, title: "Floor plan", under: "users", admin: true }],
]);
