// One visit's crops, with the buttons that answer for them.
//
// Confirm and Reject act only on crops that have no answer, so neither ever replaces one.

import { h, icon, keptChildren, put } from "../lib/dom.js";
import { chance, clock, count, dayAndClock, duration, moment, secondsBetween } from "../lib/format.js";
import { isAway } from "../lib/presence.js";
import { LIKELY, inTimeOrder, probabilityOf, unseenOf, verdictOf, withVerdict } from "../lib/visits.js";
import { playButton, recorderLink } from "../player/buttons.js";
import { button, crop, dialog, facts, once } from "./widgets.js";

const LABELS = { confirmed: "Confirmed", rejected: "Rejected", null: "Possible match" };

/** Show one crop large. With `answer`, it can be judged apart from its visit. `play(result)` opens its clip. */
export function inspect(result, zone, answer, play) {
  dialog(result.camera, (close) => {
    const judge = (kind, verdict, ...content) => result.verdict !== verdict && button(kind, once(() => {
      close();
      answer([result], verdict);
    }), content);
    return h("div.stack", {},
      h("div.inspect", {}, crop(result.image, "The crop, enlarged"), facts("list", [
        ["Status", LABELS[result.verdict]],
        ["Local time", moment(result.time, zone)],
        ["UTC", moment(result.time, "UTC")],
        result.probability != null && ["Chance of a match", chance(result.probability)],
        ["Sighting", result.id],
        result.source && ["Footage", result.source],
        result.offset_s != null && ["Place in the footage", duration(result.offset_s)],
      ])),
      h("div.actions.leading", {}, play && button("", once(() => {
        close();
        play(result);
      }), icon("play"), "Play from here"), recorderLink(result)),
      h("div.actions", {}, h("button", { type: "button", autofocus: true, onclick: once(close) }, "Close"), answer && [
        judge("", null, icon("undo"), "Undo"),
        judge(".no", "rejected", icon("cross"), "Reject this crop"),
        judge(".yes", "confirmed", icon("check"), "Confirm this crop"),
      ]));
  });
}

function likelihood(visit) {
  const probability = probabilityOf(visit);
  if (probability === null) return h("span.chance", {}, visit[0].alert ? "Alert" : `Rank ${visit[0].rank}`);
  return h(probability >= LIKELY ? "span.chance.likely" : "span.chance", {}, `${chance(probability)} likely`);
}

function sinceQuery(query, time) {
  if (!query.time) return null;
  const seconds = secondsBetween(query.time, time);
  return `${duration(seconds)} ${seconds < 0 ? "before" : "after"} the query`;
}

/** What the card's own verdict does not say of its crops. */
function exceptions(visit) {
  const [verdict, unseen] = [verdictOf(visit), unseenOf(visit).length];
  const [open, rejected] = [withVerdict(visit, null).length - unseen, withVerdict(visit, "rejected").length];
  return [
    unseen > 0 && h("small.unseen-crops", {}, `${count(unseen, "new crop")}, not yet seen`),
    verdict && open > 0 && h("small", {}, `${count(open, "crop")} not answered`),
    verdict !== "rejected" && rejected > 0 && h("small", {}, `${count(rejected, "crop")} rejected`),
  ];
}

export class Card {
  element = h("article.card", { tabindex: -1 });
  /** Its results, in order of upload. */
  visit = [];
  #text = h("div.about");
  #thumbs;
  #drawn = null;

  /** `answer(results, verdict)` records a verdict. `clips` is `{kept, play(result, atSighting)}`. */
  constructor(search, zone, answer, clips) {
    Object.assign(this, { search, zone, answer, clips });
    const thumbs = h("div.thumbs");
    this.#thumbs = keptChildren(thumbs);
    this.element.append(thumbs, this.#text);
  }

  get isOpen() {
    return verdictOf(this.visit) === null;
  }

  give(verdict) {
    this.answer(withVerdict(this.visit, null), verdict);
  }

  /** Open the visit's clip. The focus comes back to the card, for its answer. */
  play() {
    this.element.focus({ preventScroll: true });
    this.clips.play(inTimeOrder(this.visit)[0]);
  }

  show(visit) {
    const { search } = this;
    const stuck = search.failure ? "Not saved" : isAway() ? "Not saved yet" : null;
    const saving = visit.some((result) => search.isUnsent(result)) && (stuck ?? "Saving…");
    const state = saving + visit.map((result) => ` ${result.rank} ${result.verdict}`).join("");
    this.visit = visit;
    if (state === this.#drawn) return;
    this.#drawn = state;
    this.element.dataset.verdict = verdictOf(visit) ?? "";
    this.element.dataset.saved = saving ? (stuck ? "no" : "soon") : "yes";
    const ordered = inTimeOrder(visit);
    this.#drawThumbs(ordered);
    this.#drawText(ordered[0], saving);
  }

  #drawThumbs(ordered) {
    const unseen = unseenOf(this.visit);
    const playFrom = (result) => this.clips.play(result, true);
    const make = (result) => h("button.thumb",
      { type: "button", "data-id": result.id, onclick: once(() => inspect(result, this.zone, this.answer, playFrom)) },
      crop(result.image, `Enlarge the crop of ${clock(result.time, this.zone)}`));
    this.#thumbs(ordered.map((result) => [result.key, () => make(result)])).forEach((thumb, index) => {
      thumb.dataset.verdict = ordered[index].verdict ?? "";
      thumb.classList.toggle("new", unseen.includes(ordered[index]));
    });
  }

  #drawText({ camera, time }, saving) {
    const { visit, zone } = this;
    const [verdict, open] = [verdictOf(visit), withVerdict(visit, null).length];
    const act = (kind, action, ...content) => button(kind, once(() => {
      this.element.focus({ preventScroll: true });
      action();
    }), content);
    const which = verdict ? (unseenOf(visit).length === open ? " new" : " rest") : "";
    if (this.#text.contains(document.activeElement)) this.element.focus({ preventScroll: true });
    this.element.ariaLabel = `${camera}, ${moment(time, zone)}`;
    put(this.#text,
      h("div.line", {}, h("span.status", {}, LABELS[verdict]), saving ? h("span.pending", {}, saving) : likelihood(visit)),
      h("div.line", {}, h("h3", { title: camera, dir: "auto" }, camera), this.clips.kept && playButton("Play", () => this.play())),
      h("small", {}, h("time", { datetime: time, title: moment(time, zone) }, dayAndClock(time, zone))),
      h("small", {}, sinceQuery(this.search.query, time)),
      exceptions(visit),
      h("div.verdicts", {},
        open > 0 && [
          act(".yes", () => this.give("confirmed"), !verdict && icon("check"), `Confirm${which}`),
          act(".no", () => this.give("rejected"), !verdict && icon("cross"), `Reject${which}`),
        ],
        verdict && act(".undo", () => this.answer(withVerdict(visit, verdict), null), icon("undo"), "Undo")));
  }
}
