// Sharing a search or a case.

import { call } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { some } from "../lib/format.js";
import { ask, busy, button, field, toast } from "./widgets.js";

function share(url, item) {
  const users = h("input", { name: "users", value: item.shared_with.join(", "), autocomplete: "off" });
  const link = h("input", { readonly: true, value: location.href, onfocus: () => link.select() });
  const { evidence } = item.query;
  const needed = evidence ? `to see ${some(evidence)}` : "all cameras, since its evidence is from the whole site";
  const content = [
    field("Users", users, `Names, with commas between. Each must be allowed ${needed}.`),
    field("Link", link, "It opens only for the owner, these users and admins."),
  ];
  ask("Share", content, h("button.primary", {}, "Save"), async (_, signal) => {
    const names = users.value.split(/[\s,]+/).filter(Boolean);
    const { shared_with } = await call("PUT", `${url}/shares`, { users: names }, { signal });
    toast(shared_with.length ? `Shared with ${shared_with.join(", ")}.` : "Shared with nobody.");
  });
}

/** A button that asks who may open the search or case at `url`. `read()` returns it as it is now. */
export function shareButton(url, read) {
  const control = button(".quiet", () => busy(control, async () => share(url, await read())), "Share");
  return control;
}
