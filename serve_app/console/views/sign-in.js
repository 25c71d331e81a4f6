import { h } from "../lib/dom.js";
import { field, form, notice } from "../parts/widgets.js";

export function signInView(message, signIn) {
  const token = h("input", { name: "secret", type: "password", required: true, autocomplete: "off" });
  return h("section.panel.sign-in.stack", {},
    h("img", { src: "icon.svg", alt: "" }),
    h("h1", {}, "Sign in to crosscam"),
    message && notice("warn", message),
    form({
      content: field("Token", token, "Your admin issues it. The first is in the site's folder, in the file “token”."),
      action: h("button.primary.wide", {}, "Sign in"),
      submit: ({ secret }) => signIn(secret),
    }),
    h("small", {}, "Searches, browsing and exports are recorded under your name."));
}
