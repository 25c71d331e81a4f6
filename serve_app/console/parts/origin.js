// The query's own camera and time. They belong to one photo or sighting, and go when it does.

import { h } from "../lib/dom.js";
import { refOf } from "../lib/visits.js";
import { wholeSecond } from "../lib/zones.js";
import { cameraSelect, timeField, typedTime } from "./inputs.js";
import { field } from "./widgets.js";

export const photoQuery = (photo) => ({ photo, camera: "", time: {} });
export const frameQuery = (photo, camera, time, zone) => ({ photo, camera, time: typedTime(time, zone) });
export const sightingQuery = (sighting, zone) => ({ sighting, camera: sighting.camera, time: typedTime(sighting.time, zone) });

/** Return `{element, read}`, where `read()` gives the query's part of the request. */
export function originFields(site, query, onCamera) {
  const { photo, sighting } = query;
  const whose = photo ? "Photo's" : "Sighting's";
  const newTimeField = () => timeField(`${whose} time`, () => site.zoneOf(query.camera), { typed: query.time });
  const timeIsRecorded = () => sighting && Date.parse(time.read()) === wholeSecond(sighting.time);
  let time = newTimeField();

  function setCamera(camera) {
    // A recorded time is an instant, whichever camera's clock shows it. A typed one stays as it was typed.
    if (timeIsRecorded()) query.time = typedTime(sighting.time, site.zoneOf(camera));
    query.camera = camera;
    time.element.replaceWith((time = newTimeField()).element);
    onCamera();
  }

  function read() {
    if (photo) return { image: photo.image, box: photo.box, camera: query.camera || undefined, time: time.read() };
    if (!time.read()) throw new Error("Give the sighting's time.");
    return {
      sighting: refOf(sighting),
      camera: query.camera === sighting.camera ? undefined : query.camera,
      time: timeIsRecorded() ? undefined : time.read(),
    };
  }

  // A case's clip may be from a camera that has left the site.
  const names = new Set([...site.cameras.map(({ name }) => name), query.camera].filter(Boolean));
  const select = cameraSelect([...names], query.camera, photo && "Unknown", setCamera);
  const hint = photo ? "With both, the site can use movement." : "Change these only if wrong.";
  return { element: h("div.pair", {}, field(`${whose} camera`, select, hint), time.element), read };
}
