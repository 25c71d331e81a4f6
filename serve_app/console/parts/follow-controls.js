// Starting, renewing and stopping a follow, and saying how it stands.

import { h, put } from "../lib/dom.js";
import { isRunning, startFollow, stopFollow } from "../lib/follows.js";
import { duration, moment, secondsBetween, siteNow } from "../lib/format.js";
import { canNotify, choose, wants } from "../lib/signals.js";
import { ask, field, textInput, toast } from "./widgets.js";

const DURATIONS_S = [900, 1800, 3600, 7200, 14400, 28800];
const ENDING_S = 300;
export const ENDS = {
  expired: "Its time ran out",
  stopped: "It was stopped",
  closed: "Its search was stopped",
  access: "Its owner lost access",
};

/** A checkbox for each way of being told. The choice holds for all follows in this browser. */
export function signalOptions() {
  const option = (kind, label) => {
    const box = h("input", { type: "checkbox", checked: wants(kind), onchange: async () => {
      const wanted = box.checked;
      box.checked = await choose(kind, wanted);
      if (box.checked !== wanted) toast("The browser blocks notifications from this site. Allow them in its settings.", "error");
    } });
    return h("label.option", {}, box, label);
  };
  return [option("sound", "Sound"), canNotify() && option("notification", "Notification")];
}

/** Ask for a reason and a time, to start a follow of `search`, or to renew `follow`. */
export function askToFollow(search, follow, zone) {
  const renewing = isRunning(follow);
  const content = [
    h("p", {}, renewing
      ? `It can be renewed until ${moment(follow.limit, zone)}.`
      : "The cameras watch for this target, and alert you to each new visit that is likely."),
    field("Reason", textInput({ name: "reason", maxlength: 2000, value: follow?.reason ?? search.reason, autofocus: true }),
      "Kept in the audit log, and shown to admins."),
    field("For how long, from now", h("select", { name: "seconds" }, h("option", { value: "" }, "The site's default"),
      DURATIONS_S.map((value) => h("option", { value }, duration(value))))),
  ];
  ask(renewing ? "Renew the follow" : "Follow this target", content, h("button.primary", {}, renewing ? "Renew follow" : "Start following"),
    ({ reason, seconds }, signal) => startFollow(search.search_id, { reason, duration_s: Number(seconds) || null }, signal));
}

export function askToStop({ search_id }) {
  ask("Stop following?", h("p", {}, "No more alerts come. The search stays open, with those that it has."),
    h("button.danger", { autofocus: true }, "Stop the follow"), (_, signal) => stopFollow(search_id, signal));
}

/** Write the time that a running follow has left into a tag. */
export function timeLeft(follow, tag = h("span.tag")) {
  const seconds = Math.max(secondsBetween(siteNow(), follow.ends), 0);
  tag.className = `tag ${seconds < ENDING_S ? "warn" : "good"}`;
  return put(tag, `${duration(seconds < ENDING_S ? seconds : Math.round(seconds / 60) * 60)} left`);
}
