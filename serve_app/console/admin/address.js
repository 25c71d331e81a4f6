// The forms that add a camera and change its stream's address.

import { call, get, path } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { ask, field, toastError } from "../parts/widgets.js";
import { suggesting } from "./frame.js";

export const CAMERAS = "/v1/settings/cameras";

const filled = (values) => Object.fromEntries(Object.entries(values).filter(([, value]) => value));

export const zoneField = (value) => field("Time zone",
  suggesting("zone", Intl.supportedValuesOf("timeZone"), { value, placeholder: "The site's" }));

function addressFields(required, hint) {
  const plain = { autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  return [
    field("Address", h("input", { name: "address", required, placeholder: "rtsp://192.0.2.101:554/stream", inputmode: "url", ...plain }), hint),
    h("div.pair", {},
      field("User", h("input", { name: "user", ...plain })),
      field("Password", h("input", { name: "password", type: "password", autocomplete: "new-password" }))),
  ];
}

export async function addCamera() {
  const cameras = await get(CAMERAS).catch(toastError);
  if (!cameras || document.querySelector("dialog")) return;
  const nodes = [...new Set(cameras.map((camera) => camera.node).filter(Boolean))];
  const content = [
    field("Name", h("input", { name: "name", required: true, maxlength: 100, autocomplete: "off", dir: "auto" })),
    addressFields(true, "The camera's RTSP or HTTP stream. Nothing is stored until you start it."),
    h("div.pair", {}, zoneField(), nodes.length > 0 && field("Node", h("select", { name: "node" },
      h("option", { value: "" }, "The head"), nodes.map((node) => h("option", { value: node }, node))))),
  ];
  ask("Add a camera", content, h("button.primary", {}, "Add"), async (values, signal) => {
    const { name } = await call("POST", CAMERAS, filled({ ...values, name: values.name.trim() }), { signal });
    location.hash = path`#/camera/${name}`;
  });
}

/** `save(changes, signal)` sends the fields that were filled in. */
export function changeAddress(settings, save) {
  const content = [
    addressFields(!settings.address, settings.address && `Leave it empty to keep the stream at ${settings.address}.`),
    h("small", {}, "A new address pauses the camera, so that you can check its masks. A new host or port also drops the stored user and password."),
  ];
  ask("Change the stream", content, h("button.primary", {}, "Save"), (values, signal) => save(filled(values), signal));
}
