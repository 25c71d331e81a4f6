// The audit log, newest first: filtering it, exporting it, and checking its chain.

import { download, get } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { count, moment, number } from "../lib/format.js";
import { endOfSecond } from "../lib/zones.js";
import { timeField } from "../parts/inputs.js";
import { ask, busy, button, field, form, notice, row, table } from "../parts/widgets.js";
import { adminPage, suggesting } from "./frame.js";

const PAGE = 100;
const LONGEST_VALUE = 200;

const query = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

function describe(details) {
  const given = Object.entries(details).filter(([, value]) => value != null && value !== "");
  return h("ul.details", {}, given.map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value);
    const shown = text.length <= LONGEST_VALUE ? h("bdi", {}, text)
      : h("details", {}, h("summary", {}, h("bdi", {}, `${text.slice(0, 60)}…`)), h("bdi", {}, text));
    return h("li", {}, h("span.muted", {}, `${name.replaceAll("_", " ")} `), shown);
  }));
}

export async function auditView({ site }) {
  const { users, actions } = await get("/v1/audit/names");
  const [from, until] = ["From", "Until"].map((label) => timeField(label, () => site.zone));
  const [body, place, checked] = [h("tbody"), h("small.grow", { role: "status" }), h("div.stack", { "aria-live": "polite" })];
  const older = button("", () => busy(older, () => load(filter, oldest)), "Show older");
  const save = button("", () => busy(save, () => download(`/v1/audit/export?${query(filter)}`, "audit.csv")), "Export CSV");
  let [filter, oldest, latestLoad] = [{}, null, null];

  async function load(wanted, before) {
    const thisLoad = (latestLoad = get(`/v1/audit?${query({ ...wanted, before, newest_first: true, limit: PAGE + 1 })}`));
    const found = await thisLoad;
    if (thisLoad !== latestLoad) return;
    const entries = found.slice(0, PAGE);
    [filter, oldest] = [wanted, entries.at(-1)?.number];
    if (!before) put(body);
    body.append(...entries.map((entry) => row(
      [h("span.whole", {}, moment(entry.time, site.zone)), h("small.block", {}, `No. ${number(entry.number)}`)],
      entry.user, h("span.whole", {}, entry.action), describe(entry.details))));
    older.hidden = found.length <= PAGE;
    put(place, body.rows.length ? `${older.hidden ? "All" : "The newest"} ${count(body.rows.length, "entry", "entries")}` : "No entry matches.");
  }

  function check() {
    const known = field("An earlier hash", h("input", { name: "known_hash", autocomplete: "off" }), "Optional. With it, a log that was cut short or rewritten shows too.");
    ask("Check the audit log", known, h("button.primary", {}, "Check"), async (values, signal) => {
      put(checked);
      const { length, hash } = await get(`/v1/audit/check?${query({ known_hash: values.known_hash.trim() })}`, { signal });
      put(checked, notice("info", `All ${count(length, "entry", "entries")} are intact. Keep this hash elsewhere: `, h("code", {}, hash)));
    });
  }

  await load({});
  return adminPage("audit", [button("", check, "Check the log"), save], checked,
    h("div.panel", {}, form({
      content: h("div.pair.top", {},
        field("User", suggesting("user", users)),
        field("Action", h("select", { name: "action" }, h("option", { value: "" }, "Any"), actions.map((value) => h("option", { value }, value)))),
        field("Details contain", h("input", { name: "text", dir: "auto", autocomplete: "off", placeholder: "A camera, a case, a reason" })),
        from.element, until.element),
      action: h("button.primary", {}, "Filter"),
      submit: (values) => load({ ...values, start: from.read(), end: endOfSecond(until.read()) }),
    })),
    h("div.stack.tight.log", {}, table("Audit log", ["Time", "User", "Action", "Details"], body), h("div.line", {}, place, older)));
}
