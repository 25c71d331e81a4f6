// An open search: rounds of cards to answer, beside the map and the timeline. All of it is drawn from a `Search`.

import { get, loadSite, withCameras } from "../lib/api.js";
import { h, icon, keptChildren, put } from "../lib/dom.js";
import { count, unlessBlank } from "../lib/format.js";
import { isAway, presence } from "../lib/presence.js";
import { Search } from "../lib/search.js";
import { LIKELY, probabilityOf, verdictOf, visitsOf } from "../lib/visits.js";
import { arrivals } from "../parts/arrivals.js";
import { queryPicture } from "../parts/description.js";
import { FollowPanel } from "../parts/follow.js";
import { cameraMap } from "../parts/map.js";
import { nothingPasses, outlook, warnings } from "../parts/outlook.js";
import { Rounds } from "../parts/rounds.js";
import { clipInCase, reopenedNotice, saveCase } from "../parts/save-case.js";
import { shareButton } from "../parts/share.js";
import { costs, describeQuery } from "../parts/summary.js";
import { stopsOf, timeline } from "../parts/timeline.js";
import { ask, busy, button, key, notice, once, toast } from "../parts/widgets.js";
import { playButton } from "../player/buttons.js";
import { playRoute, playVisit, routeOf } from "../player/open.js";

const KEYS = [["← →", "move"], ["C", "confirm"], ["X", "reject"], ["U", "undo"], ["P", "play"], ["R", "play the route"], ["N", "next round"], ["T", "take in new"], ["S", "stop"]];

function stop(search) {
  const warning = h("p", {}, "The site drops this search's crops. To keep the confirmed ones, save a case first.");
  ask("Stop this search?", warning, h("button.danger", { autofocus: true }, "Stop search"), async (_, signal) => {
    await search.stop(signal);
    location.hash = "#/";
    toast("The search was stopped.");
  });
}

function listenForKeys(actions, signal) {
  addEventListener("keydown", (event) => {
    // On a keyboard with another alphabet, the key in the same place stands in.
    const name = /^[ -~]+$/.test(event.key) ? event.key : event.code.replace("Key", "");
    const action = actions[name.toLowerCase()];
    const held = event.repeat && !event.key.startsWith("Arrow");
    const taken = event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]");
    if (!action || held || taken) return;
    event.preventDefault();
    action();
  }, { signal });
}

/** Whether a visit is confirmed, or has no answer and is likely or raised an alert. */
function isOnTrail(visit) {
  const verdict = verdictOf(visit);
  const likely = probabilityOf(visit) >= LIKELY || visit.some((result) => result.alert);
  return verdict === "confirmed" || (verdict === null && likely);
}

function savingState(search) {
  if (!search.unsentCount) return "All answers saved";
  return search.failure ? "Not saved" : isAway() ? "Not saved yet" : "Saving…";
}

export async function searchView({ user, argument, signal }) {
  const [present, search] = await Promise.all([loadSite(), Search.open(argument)]);
  signal.throwIfAborted();
  const site = withCameras(present, search.removed_cameras);
  const owned = user.name === search.owner || user.role === "admin";
  const map = cameraMap(site, ["share", "route", "down"]);
  const viewing = { zoneOf: site.zoneOf, reason: search.reason, urlOf: (result) => clipInCase(search, result) };
  const clips = { kept: Boolean(site.clips), play: (result, atSighting) => playVisit(result, { ...viewing, atSighting }) };
  const showRoute = () => playRoute(routeOf(search, stopsOf(search, visitsOf(search.results).filter(isOnTrail))), viewing);
  const rounds = new Rounds(search, site.zoneOf, answer, clips);
  const following = new FollowPanel(search, site, user, signal, map.showAhead);
  const trail = timeline(site.zoneOf, (result) => rounds.cardOf(result).element.focus(), clips.kept && playButton("Play the route", showRoute));
  const [figures, notices, alerts] = [h("div"), h("div.stack.tight", { role: "status" }), h("div.alerts")];
  const [drawFigures, drawNotices, drawAlerts] = [figures, notices, alerts].map(keptChildren);
  const saving = h("small.saving");
  const next = button(".primary", once(() => nextRound(false)), "Next round", key("N"));
  const news = arrivals(search, site.zone, () => nextRound(true), signal);
  const back = button("", undo, icon("undo"), "Undo last");
  let [drawnTrail, moves] = [null, 0];

  function send() {
    search.send().catch((error) => signal.aborted && toast(`An answer was not saved. ${error.message}`, "error"));
  }

  function answer(results, verdict) {
    moves++;
    search.answer(results, verdict);
    send();
  }

  function step(by) {
    moves++;
    rounds.step(by);
  }

  function undo() {
    moves++;
    const result = search.undo();
    if (result) rounds.cardOf(result).element.focus();
    send();
  }

  function nextRound(refresh) {
    if (search.last_round.exhausted && !refresh) return;
    busy(next, async () => {
      const movesBefore = moves;
      await search.nextRound(refresh, signal);
      if (signal.aborted) return;
      // Taking the focus from someone who has gone on working would turn their next key on another card.
      if (moves !== movesBefore) return toast(`Round ${search.last_round.round} is in, at the top.`);
      scrollTo(0, 0);
      rounds.firstOfRound?.element.focus();
    });
  }

  const andReturn = (action) => () => {
    action();
    rounds.step(0);
  };
  const refused = () => notice("error", h("strong", {}, `The answers for ${count(search.unsentCount, "crop")} are not saved. `),
    search.failure.status === 404 ? "This search has been stopped, has expired, or is no longer shared with you." : `${search.failure.message}.`,
    button(".link", andReturn(send), "Try again"), button(".link", andReturn(() => search.discard()), "Discard them"));
  const movedOn = () => notice("warn", h("strong", {}, "This search has gone on elsewhere. "),
    `Another user or tab has answered or fetched ${count(search.changedElsewhere, "crop")}, and the cards now show that.`,
    button(".link", andReturn(() => {
      search.changedElsewhere = 0;
      draw();
    }), "Dismiss"));

  function draw() {
    const round = search.last_round;
    const visits = visitsOf(search.results);
    const onTrail = visits.filter(isOnTrail);
    const stops = stopsOf(search, onTrail);
    const confirmed = stops.filter((each) => each.kind === "confirmed").length;
    const found = { confirmed, likely: onTrail.length - confirmed };
    const refresh = once(() => nextRound(true));
    rounds.show(visits, round.round);
    following.draw();
    news.onRound();
    drawFigures([[`${round.round} ${confirmed}`, () => costs(round, (search.query.evidence ?? present.cameras).length, confirmed)]]);
    drawNotices([
      [`outlook ${round.round} ${found.confirmed} ${found.likely}`,
        () => (round.exhausted && !round.cost.crops ? nothingPasses(search, site, refresh) : outlook(round, found, refresh))],
      [`warnings ${round.round}`, () => h("div.bare", {}, warnings(round, site.zoneOf))],
    ]);
    drawAlerts([
      search.failure && [`refused ${search.unsentCount} ${search.failure.message}`, refused],
      search.changedElsewhere && [`elsewhere ${search.changedElsewhere}`, movedOn],
    ]);
    put(saving, savingState(search));
    saving.classList.toggle("fault", savingState(search).startsWith("Not"));
    back.ariaDisabled = !search.canUndo;
    next.ariaDisabled = round.exhausted;
    const trailNow = round.round + stops.map((each) => each.kind + each.result?.rank).join();
    if (trailNow === drawnTrail) return;
    drawnTrail = trailNow;
    trail.show(stops);
    map.show({ shares: round.shares, stops, down: round.missing });
  }

  search.onChange = () => signal.aborted || draw();
  presence.addEventListener("change", draw, { signal });
  draw();
  rounds.first?.element.setAttribute("data-first", "");
  listenForKeys({
    arrowright: () => step(1),
    arrowleft: () => step(-1),
    c: () => rounds.answerFocused("confirmed"),
    x: () => rounds.answerFocused("rejected"),
    u: undo,
    p: () => (rounds.focused ? rounds.focused.play() : rounds.step(0)),
    r: showRoute,
    n: () => nextRound(false),
    t: () => nextRound(true),
    f: () => following.ask(),
    a: () => rounds.alert?.element.focus(),
    s: () => owned && stop(search),
  }, signal);

  return [
    h("div.heading.sticky", {},
      queryPicture(search),
      h("div.grow", {},
        h("div.line.title", {}, h("h1", { title: search.reason, dir: "auto" }, unlessBlank(search.reason, "Search")), following.control),
        h("small", {}, describeQuery(search.query, site.zoneOf)), figures),
      h("div.actions", {}, saving,
        owned && [shareButton(search.url, () => get(`${search.url}?images=false`)), button(".quiet", () => stop(search), "Stop")],
        button("", () => saveCase(search, site.zoneOf), search.case_id ? "Add to case" : "Save as case"), back, next)),
    h("div.page.columns", {},
      h("div.stack", {}, following.element, reopenedNotice(search), notices, rounds.element, alerts),
      h("aside.stack", {}, news.element, map.element, trail.element,
        h("p.keys", {}, KEYS.map(([letter, meaning]) => h("span", {}, h("kbd", {}, letter), meaning))))),
  ];
}
