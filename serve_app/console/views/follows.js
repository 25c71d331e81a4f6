// The list of follows: the user's own and those shared with them, or for an admin all of them.

import { path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { allFollows, follows, isRunning, readFollows } from "../lib/follows.js";
import { moment, number, some, unlessBlank } from "../lib/format.js";
import { keepFresh } from "../lib/refresh.js";
import { ENDS, askToStop, signalOptions, timeLeft } from "../parts/follow-controls.js";
import { pagedTable } from "../parts/paged.js";
import { notice, row } from "../parts/widgets.js";

const REFRESH_MS = 5000;
const runningFirst = (a, b) => isRunning(b) - isRunning(a) || Date.parse(b.started) - Date.parse(a.started);

export async function followsView({ user, site, signal }) {
  function toRow(follow) {
    const { search_id, reason, owner, started, ended, cameras, alerts } = follow;
    const mayStop = !ended && (user.role === "admin" || user.name === owner);
    return row(
      h("a", { href: path`#/search/${search_id}`, dir: "auto" }, unlessBlank(reason, "No reason given")),
      owner, moment(started, site.zone), ended ? h("span.muted", {}, ENDS[ended]) : timeLeft(follow),
      cameras ? some(cameras, 3) : "All", number(alerts),
      // The id keeps `patch` from leaving another follow's button in this row.
      mayStop && h("button.quiet", { type: "button", "data-id": search_id, "aria-label": `Stop: ${reason}`, onclick: () => askToStop(follow) }, "Stop"));
  }

  const list = pagedTable({
    label: "Follows",
    headers: ["Reason", "Owner", "Started", "State", "Cameras", "Alerts", "Actions"],
    toRow,
    textOf: ({ reason, owner }) => `${reason}\n${owner}`,
    none: "None. To follow a target, open its search and press Follow.",
  });
  const problem = h("div.problem");
  const draw = () => list.show(allFollows().sort(runningFirst));
  await readFollows();
  draw();
  follows.addEventListener("change", draw, { signal });
  keepFresh(REFRESH_MS, signal, readFollows, (error) => put(problem, error && notice("error", error.message)));
  return h("div.page", {}, h("div.line.wrap", {}, h("h1.grow", {}, "Follows"), signalOptions(), list.filter),
    h("div.stack", {}, problem, list.element));
}
