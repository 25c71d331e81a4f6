// The site model: what it learned, and overruling it.

import { call, get } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { byName, duration, moment } from "../lib/format.js";
import { keepFresh, patch } from "../lib/refresh.js";
import { clockOffset, modelPanel } from "../parts/model.js";
import { pagedTable } from "../parts/paged.js";
import { busy, button, notice, row } from "../parts/widgets.js";
import { adminPage, confirmFirst } from "./frame.js";

const REFRESH_MS = 5000;
const PAUSES = "The site then stops fitting itself, until you resume that.";

export async function modelView({ site: { zone }, signal }) {
  const [summary, outcome] = [h("div"), h("div.stack", { "aria-live": "polite" })];
  const clocks = pagedTable({
    label: "Clock faults", headers: ["Camera", "Its clock seems", "Since"], none: "No clock looks wrong.", size: 10,
    toRow: ({ camera, offset_s, since }) => row(h("bdi", {}, camera), clockOffset(offset_s), since ? moment(since, zone) : "The start"),
  });
  const links = pagedTable({
    label: "Links", headers: ["Seen at", "Also seen at", "Share of its matches", "Usually"], none: "No links are known.", size: 20,
    toRow: ({ source, target, share, delay_s }) =>
      row(h("bdi", {}, source), h("bdi", {}, target), `${Math.round(100 * share)}%`, `${duration(delay_s)} ${delay_s < 0 ? "earlier" : "later"}`),
    textOf: ({ source, target }) => `${source}\n${target}`,
  });
  const fit = button(".primary", () => busy(fit, fitNow, (error) => put(outcome, notice("error", error.message))), "Fit now");
  const resume = button("", () => busy(resume, () => send("POST", "/resume")), "Resume self-fitting");
  const back = button("", () => confirmFirst("Put back the model before?", `Searches use it at once, open ones too. ${PAUSES}`,
    "Put back", (cancel) => send("POST", "/put-back", cancel)), "Roll back");
  const drop = button("", () => confirmFirst("Drop the site model?", `Searches go by appearance alone, and state no probabilities. ${PAUSES}`,
    "Drop model", (cancel) => send("DELETE", "", cancel)), "Drop");

  async function send(method, ending, cancel) {
    put(outcome);
    await call(method, `/v1/model${ending}`, undefined, { signal: cancel });
    await refresh();
  }

  async function fitNow() {
    put(outcome, notice("info", "Fitting can take a few minutes. It goes on if you leave this page."));
    const reply = await call("POST", "/v1/model/fit", {});
    put(outcome, reply.outcome === "accepted" ? notice("info", "The new model is in use.") : notice("warn", `The model in use stays. ${reply.reason}`));
    await refresh();
  }

  async function refresh() {
    const site = await get("/v1/site");
    const { model, fitting } = site;
    [back.hidden, resume.hidden, drop.hidden] = [!fitting.previous, fitting.state !== "paused", !model];
    patch(summary, [modelPanel(site, null, "State")]);
    clocks.show(model?.clocks ?? []);
    links.show((model?.links ?? []).filter((link) => link.source !== link.target)
      .sort((a, b) => byName(a.source, b.source) || b.share - a.share));
  }

  await refresh();
  keepFresh(REFRESH_MS, signal, refresh, (error) => error && patch(summary, [notice("warn", `Not known. ${error.message}`)]));
  return adminPage("model", [drop, resume, back, fit], outcome, summary,
    h("div.stack.tight", {}, h("h2", {}, "Clock faults"),
      h("small", {}, "The model allows for these. To correct the times that are shown, set the camera's clock, or its clock_offset_s in site.yaml."),
      clocks.element),
    h("div.stack.tight", {}, h("div.line.wrap", {}, h("h2.grow", {}, "Links between cameras"), links.filter), links.element));
}
