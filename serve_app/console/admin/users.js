// Users: their roles, their cameras and their tokens.

import { call, get, path } from "../lib/api.js";
import { h, put } from "../lib/dom.js";
import { byName, count, isolated, moment, some } from "../lib/format.js";
import { cameraChips } from "../parts/inputs.js";
import { pagedTable } from "../parts/paged.js";
import { ask, busy, button, dialog, field, notice, row, toast } from "../parts/widgets.js";
import { adminPage, confirmFirst } from "./frame.js";

const ROLES = {
  operator: "Operator: searches, and saves cases",
  admin: "Admin: everything, on all cameras",
  ingest: "Ingest: a program that adds sightings",
  metrics: "Metrics: a program that reads /metrics",
};
const LIMITABLE = ["operator", "ingest"];

/** Return `{content, read}` for a role and its cameras. No limit has to be chosen in so many words. */
function rightsFields(names, { role = "operator", cameras }) {
  const chosen = new Set(cameras?.toSorted(byName));
  const roles = h("select", { onchange: draw }, Object.entries(ROLES).map(([value, text]) => h("option", { value, selected: value === role }, text)));
  const only = h("input", { type: "checkbox", checked: Boolean(cameras), onchange: draw });
  const option = h("label.option", {}, only, "Only some cameras", h("small", {}, "To this user, the others do not exist."));
  const picker = h("fieldset.pair", {}, cameraChips(names, chosen, "Cameras"));
  const limited = () => LIMITABLE.includes(roles.value) && only.checked;

  function draw() {
    option.hidden = !LIMITABLE.includes(roles.value);
    picker.hidden = picker.disabled = !limited();
  }

  function read() {
    if (limited() && !chosen.size) throw new Error("Choose at least one camera, or clear “Only some cameras”.");
    return { role: roles.value, cameras: limited() ? [...chosen] : null };
  }

  draw();
  return { content: [field("Role", roles), option, picker], read };
}

function showToken({ user, token }) {
  const secret = h("input.secret", { readonly: true, value: token, onfocus: () => secret.select() });
  const copy = button("", () => busy(copy, () => navigator.clipboard.writeText(token).then(() => put(copy, "Copied"))), "Copy");
  dialog(`Token for ${user}`, (close) => h("div.stack", {},
    notice("warn", "It is shown only this once. Whoever has it can act as this user."),
    field("Token", secret, `A person signs in with it at ${location.origin}`),
    h("div.actions", {}, navigator.clipboard && copy, button(".primary", close, "Done"))));
}

export async function usersView({ user: me, site }) {
  const names = (await get("/v1/cameras")).map((camera) => camera.name);
  const list = pagedTable({ label: "Users", headers: ["User", "Role", "Cameras", "Tokens", "Actions"], toRow, textOf: (user) => [user.name, user.role, ...(user.cameras ?? [])].join("\n") });
  const urlOf = (name) => path`/v1/users/${name}`;
  let users = new Map();

  async function load() {
    users = new Map((await get("/v1/users")).map((user) => [user.name, user]));
    list.show([...users.values()]);
  }

  function toRow({ name, role, cameras, tokens }) {
    const act = (text, work) => h("button.quiet", { type: "button", "aria-label": `${text}: ${name}`, onclick: () => work(name) }, text);
    return row(
      [h("strong", {}, name), name === me.name && h("span.muted", {}, " (you)")],
      ROLES[role].split(":")[0],
      cameras ? some(cameras.toSorted(byName).map(isolated), 4) : "All",
      tokens.length || "None",
      h("div.actions.inline", {}, act("Change", change), act("Tokens", manageTokens), name !== me.name && act("Remove", remove)));
  }

  function add() {
    const rights = rightsFields(names, {});
    const name = h("input", { name: "name", required: true, maxlength: 64, pattern: "[A-Za-z0-9][A-Za-z0-9._@\\-]*", autocomplete: "off", autocapitalize: "none" });
    ask("Add a user", [field("Name", name, "Letters, digits and . _ @ -"), rights.content], h("button.primary", {}, "Add"), async (values, signal) => {
      // Whatever became of the request, the list shows whether the user is there.
      showToken(await call("POST", "/v1/users", { name: values.name, ...rights.read() }, { signal }).finally(() => load().catch(() => {})));
    });
  }

  function change(name) {
    const rights = rightsFields(names, users.get(name));
    ask(`Change ${name}`, rights.content, h("button.primary", {}, "Save"), async (_, signal) => {
      const { role } = await call("PUT", urlOf(name), rights.read(), { signal });
      if (name === me.name && role !== me.role) return location.reload();
      await load();
      toast(`${name} was changed.`);
    });
  }

  function remove(name) {
    confirmFirst(`Remove ${name}?`, "Their tokens and sign-ins end at once, and the name cannot be used again. Admins can still open their cases.",
      "Remove user", (signal) => call("DELETE", urlOf(name), undefined, { signal }).then(load));
  }

  function manageTokens(name) {
    const { tokens } = users.get(name);
    dialog(`Tokens of ${name}`, (close) => {
      const problem = h("div.problem");
      const issue = button(".primary", () => busy(issue, async () => {
        const issued = await call("POST", `${urlOf(name)}/tokens`);
        close();
        showToken(issued);
        await load();
      }, (error) => put(problem, notice("error", error.message))), "New token");
      const revoke = (id) => () => {
        close();
        confirmFirst(`Revoke token ${id}?`, "It stops working, and so do the sign-ins that were made with it.",
          "Revoke token", (signal) => call("DELETE", `${urlOf(name)}/tokens/${id}`, undefined, { signal }).then(load));
      };
      return h("div.stack", {},
        h("p.muted", {}, `${name} has ${count(tokens.length, "token")}.`),
        tokens.map(({ id, created }) => h("div.line", {},
          h("div.grow", {}, h("code", {}, id), h("small.block", {}, `Issued ${moment(created, site.zone)}`)),
          h("button.no", { type: "button", "aria-label": `Revoke ${id}`, onclick: revoke(id) }, "Revoke"))),
        problem,
        h("div.actions", {}, button("", close, "Close"), issue));
    });
  }

  await load();
  return adminPage("users", [list.filter, button(".primary", add, "Add user")], list.element);
}
