// The small pieces that every view uses.

import { wasCancelled } from "../lib/api.js";
import { h, icon } from "../lib/dom.js";

export function crop(image, alt) {
  if (!image) return h("span.crop.none", {}, "No image");
  // Browsers read a picture's real type from its bytes.
  return h("img.crop", { src: `data:image/jpeg;base64,${image}`, alt, draggable: "false" });
}

export const field = (label, control, hint) =>
  h("label.field", {}, h("span", {}, label), control, hint && h("small", {}, hint));

/** An input for text that must not be blank. */
export const textInput = (attributes) =>
  h("input", { required: true, pattern: ".*[\\p{L}\\p{N}\\p{P}\\p{S}].*", title: "Some words", autocomplete: "off", ...attributes });

export const button = (kind, onclick, ...content) =>
  h(`button${kind}`, { type: "button", onclick }, content);

/** A handler that ignores the second click of a double click, which may land on something new. */
export const once = (action) => (event) => event.detail < 2 && action();

export const iconButton = (name, label, onclick) =>
  h("button.quiet.square", { type: "button", onclick, "aria-label": label, title: label }, icon(name));

export const key = (letter) => h("kbd", { "aria-hidden": "true" }, letter);

export const notice = (kind, ...content) =>
  h(`div.notice.${kind}`, { role: kind === "error" ? "alert" : null },
    icon(kind === "info" ? "info" : "alert"), h("div", {}, content));

export const empty = (name, title, ...content) =>
  h("div.state", {}, icon(name), h("h2", {}, title), content);

export const loading = () => h("div.state", { role: "status" }, h("span.spinner"), "Loading…");

export const facts = (kind, pairs) =>
  h(`dl.${kind}`, {}, pairs.filter(Boolean).map(([term, value]) =>
    h("div", {}, h("dt", {}, term), h("dd", {}, value))));

export const table = (label, headers, body) =>
  h("div.scroller", { tabindex: 0, role: "region", "aria-label": label },
    h("table", {}, h("thead", {}, h("tr", {}, headers.map((text) => h("th", {}, text)))), body));

export const row = (...cells) => h("tr", {}, cells.map((cell) => h("td", {}, cell)));

export function toast(message, kind = "plain") {
  const element = h(`div.toast.${kind}`, {}, message);
  document.getElementById("toasts").replaceChildren(element);
  setTimeout(() => element.remove(), kind === "error" ? 10000 : 4000);
}

export const toastError = (error) => toast(error.message, "error");

/** Run `work` with a button marked busy, unless it already is. It keeps the keyboard's focus. */
export async function busy(control, work, onError = toastError) {
  if (control.ariaBusy === "true") return;
  control.ariaBusy = "true";
  try {
    await work();
  } catch (error) {
    if (!wasCancelled(error)) onError(error);
  } finally {
    control.ariaBusy = null;
  }
}

/** A form that runs `submit(values)` when `action` is pressed, and shows its error in place. */
export function form({ content, action, beside, submit }) {
  const problem = h("div.problem");
  const onsubmit = (event) => {
    event.preventDefault();
    problem.replaceChildren();
    const values = Object.fromEntries(new FormData(event.target));
    busy(action, () => submit(values), (error) => problem.append(notice("error", error.message)));
  };
  const element = h("form.stack", { onsubmit }, content, problem, h("div.actions", {}, beside, action));
  // The browser can point at a field that is wrong only if it is in view.
  element.addEventListener("invalid", ({ target }) => {
    target.closest("details")?.setAttribute("open", "");
    element.querySelector(":is(input, select, textarea):invalid").scrollIntoView({ block: "center" });
  }, true);
  return element;
}

/** Open and return a dialog, whose body is `content(close, signal)`. The signal fires when it closes. */
export function dialog(title, content) {
  const closed = new AbortController();
  const element = h("dialog", { "aria-label": title });
  element.onclose = () => {
    element.remove();
    closed.abort();
  };
  element.append(h("h2", { dir: "auto" }, title), content(() => element.close(), closed.signal));
  document.body.append(element);
  element.showModal();
  return element;
}

/**
 * Open a dialog that holds a form, and closes once `submit(values, signal)` has worked.
 * Give the signal to the request, so that nothing is sent after Cancel.
 */
export function ask(title, content, action, submit) {
  dialog(title, (close, signal) => form({
    content,
    action,
    beside: button("", close, "Cancel"),
    submit: (values) => submit(values, signal).then(close),
  }));
}
