// An open search: rounds of cards to answer, beside the map and the timeline.

import { call, get, loadSite, path } from "../lib/api.js";
import { h, icon, put } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { LIKELY, Search, probabilityOf, verdictOf, visitsOf } from "../lib/search.js";
import { card } from "../parts/card.js";
import { cameraMap } from "../parts/map.js";
import { outlook, warnings } from "../parts/outlook.js";
import { share } from "../parts/share.js";
import { costs, describeQuery } from "../parts/summary.js";
import { stopsOf, timeline, timelinePanel } from "../parts/timeline.js";
import { ask, busy, button, crop, field, key, toast, toastError } from "../parts/widgets.js";

const KEYS = [["← →", "move"], ["C", "confirm"], ["X", "reject"], ["U", "undo"], ["N", "next round"], ["S", "stop"]];

function saveCase(search) {
  const confirmed = search.results.filter((result) => result.verdict === "confirmed").length;
  const content = [
    h("p", {}, `The case keeps the query and ${count(confirmed, "confirmed crop")} until it is deleted.`),
    field("Title", h("input", { name: "title", required: true, maxlength: 200, value: search.reason.slice(0, 200) })),
    field("Note (optional)", h("textarea", { name: "note", maxlength: 2000, rows: 3 })),
  ];
  ask("Save as a case", content, h("button.primary", {}, "Save case"), async (values) => {
    const saved = await search.inTurn(() => call("POST", "/v1/cases", { ...values, search_id: search.search_id }));
    location.hash = path`#/case/${saved.case_id}`;
  });
}

function stop(search) {
  const warning = h("p", {}, "The site drops this search's crops. To keep the confirmed ones, save a case first.");
  ask("Stop this search?", warning, h("button.danger", { autofocus: true }, "Stop search"), async () => {
    await search.inTurn(() => call("DELETE", search.url));
    location.hash = "#/";
    toast("The search was stopped.");
  });
}

/** The confirmed visits, and the unanswered ones that are likely. */
function onTheTrail({ results }) {
  return visitsOf(results).filter((visit) => {
    const verdict = verdictOf(visit);
    return verdict === "confirmed" || (verdict === null && probabilityOf(visit) >= LIKELY);
  });
}

function listenForKeys(actions, signal) {
  addEventListener("keydown", (event) => {
    const action = actions[event.key.toLowerCase()];
    const held = event.repeat && !event.key.startsWith("Arrow");
    if (!action || held || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog")) return;
    event.preventDefault();
    action();
  }, { signal });
}

export async function searchView({ user, argument, signal }) {
  const [site, detail] = await Promise.all([loadSite(), get(path`/v1/searches/${argument}`)]);
  const search = new Search(detail, update);
  const owned = user.name === search.owner || user.role === "admin";
  const map = cameraMap(site, ["share", "route", "down"]);
  const [figures, standing, remarks, rounds, trail] = [h("div"), h("div.bare"), h("div.bare"), h("div.stack"), h("div")];
  const next = button(".primary", () => nextRound(false), "Next round", key("N"));
  const back = button("", undo, icon("undo"), "Undo last");
  const cards = [];

  const cardOf = (result) => cards.find((each) => each.results.includes(result));
  const focused = () => cards.findIndex((each) => each.element.contains(document.activeElement));
  const answer = (results, verdict) => search.answer(results, verdict).catch(toastError);
  const step = (by) => cards[focused() < 0 ? 0 : focused() + by]?.element.focus();

  function update(changed = []) {
    for (const each of new Set(changed.map(cardOf))) each.update();
    const round = search.last_round;
    const visits = onTheTrail(search);
    const stops = stopsOf(search, visits.flat());
    const confirmed = visits.filter((visit) => verdictOf(visit) === "confirmed").length;
    put(figures, costs(round, (search.query.evidence ?? site.cameras).length, confirmed));
    put(standing, outlook(round, { confirmed, likely: visits.length - confirmed }, () => nextRound(true)));
    put(trail, timeline(stops, site.zoneOf, (result) => cardOf(result).element.focus()));
    map.show({ shares: round.shares, stops, down: round.missing });
    back.disabled = !search.canUndo;
    next.disabled = round.exhausted;
  }

  function addRound(number, results) {
    const added = visitsOf(results).map((visit) => card(visit, search.query, site.zoneOf(visit[0].camera), answer));
    cards.unshift(...added);
    rounds.prepend(h("section.round", { "data-round": number },
      h("div.line", {}, h("h2", {}, `Round ${number}`),
        h("small.grow", {}, added.length ? `${count(results.length, "crop")} in ${count(added.length, "visit")}` : "No crops")),
      h("div.cards", {}, added.map((each) => each.element))));
  }

  function showRound(results) {
    addRound(search.last_round.round, results);
    put(remarks, warnings(search.last_round, site.zoneOf));
    update();
  }

  function nextRound(refresh) {
    busy(next, async () => {
      showRound(await search.nextRound(refresh));
      if (signal.aborted) return;
      scrollTo(0, 0);
      cards[0]?.element.focus({ preventScroll: true });
    }, (error) => {
      if (error.status !== 409) return toastError(error);
      toast("This search went on elsewhere. Here is its latest round.");
      dispatchEvent(new HashChangeEvent("hashchange"));
    });
  }

  function undo() {
    search.undo().then(([result]) => cardOf(result)?.element.focus(), toastError);
  }

  function answerFocused(verdict) {
    const current = cards[focused()];
    if (!current) return step(0);
    current.element.focus();
    step(1);
    answer(current.results, verdict);
  }

  const byRound = Map.groupBy(search.results, (result) => result.round);
  for (const [number, results] of byRound) if (number !== search.last_round.round) addRound(number, results);
  showRound(byRound.get(search.last_round.round) ?? []);
  cards[0]?.element.setAttribute("data-first", "");
  listenForKeys({
    arrowright: () => step(1),
    arrowleft: () => step(-1),
    c: () => answerFocused("confirmed"),
    x: () => answerFocused("rejected"),
    u: undo,
    n: () => next.click(),
    s: () => owned && stop(search),
  }, signal);

  return [
    h("div.heading.sticky", {},
      crop(search.query_image, "The query"),
      h("div.grow", {}, h("h1", { title: search.reason }, search.reason || "Search"),
        h("small", {}, describeQuery(search.query, site.zoneOf)), figures),
      h("div.actions", {},
        owned && [button(".quiet", () => share(search.url, search), "Share"), button(".quiet", () => stop(search), "Stop")],
        button("", () => saveCase(search), "Save as case"), back, next)),
    h("div.page.columns", {},
      h("div.stack", {}, h("div.stack.tight", { role: "status" }, standing, remarks), rounds),
      h("aside.stack", {}, map.element,
        timelinePanel(trail),
        h("p.keys", {}, KEYS.map(([letter, meaning]) => h("span", {}, h("kbd", {}, letter), meaning))))),
  ];
}
