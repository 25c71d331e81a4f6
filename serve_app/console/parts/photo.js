// Taking a photo by drop, paste or choice, and a box drawn on it.

import { h, icon, put } from "../lib/dom.js";
import { button, field, toast } from "./widgets.js";

const EDGES = ["Left", "Top", "Right", "Bottom"];
const SMALLEST_BOX = 8;

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}

function thumbnail(image, [left, top, right, bottom]) {
  const [width, height] = [right - left, bottom - top];
  const scale = 256 / Math.max(width, height);
  const canvas = h("canvas.crop", { width: Math.ceil(width * scale), height: Math.ceil(height * scale) });
  canvas.getContext("2d").drawImage(image, left, top, width, height, 0, 0, canvas.width, canvas.height);
  return canvas;
}

/** The photo with its box. `onBox` gets left, top, right and bottom in its pixels, or null. */
function boxEditor(image, onBox) {
  const size = [image.naturalWidth, image.naturalHeight];
  const outline = h("div.box", { hidden: true });
  const inputs = EDGES.map((_, edge) => h("input", { type: "number", min: 0, max: size[edge % 2] }));
  const usable = (box) => box[2] - box[0] >= SMALLEST_BOX && box[3] - box[1] >= SMALLEST_BOX;

  function show(box) {
    outline.hidden = !usable(box);
    const [left, top, right, bottom] = box.map((value, edge) => (100 * value) / size[edge % 2]);
    outline.style.inset = `${top}% ${100 - right}% ${100 - bottom}% ${left}%`;
    onBox(usable(box) ? box : null);
  }

  function pixel({ clientX, clientY }) {
    const { x, y, width, height } = image.getBoundingClientRect();
    return [(clientX - x) / width, (clientY - y) / height]
      .map((share, axis) => Math.round(Math.min(1, Math.max(0, share)) * size[axis]));
  }

  const stage = h("div.stage", {}, image, outline);
  stage.style.setProperty("--aspect", size[0] / size[1]);
  stage.onpointerdown = (down) => {
    const [x0, y0] = pixel(down);
    stage.setPointerCapture(down.pointerId);
    stage.onpointermove = (event) => {
      const [x1, y1] = pixel(event);
      const box = [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
      inputs.forEach((input, edge) => (input.value = usable(box) ? box[edge] : ""));
      show(box);
    };
    stage.onpointermove(down);
  };
  stage.onlostpointercapture = () => (stage.onpointermove = null);
  const oninput = () => show(inputs.map((input) => input.valueAsNumber));
  return [stage, h("div.edges", { oninput }, EDGES.map((edge, i) => field(edge, inputs[i])))];
}

/** Return the picker. It calls `onQuery({request, preview, caption})` whenever the query changes. */
export function photoPicker(onQuery, signal) {
  const input = h("input", { type: "file", accept: "image/*", hidden: true, onchange: () => take(input.files[0]) });
  const choose = (text) => button("", () => input.click(), text);
  const element = h("div.drop", {}, icon("photo"),
    h("strong", {}, "Drop or paste a photo"),
    h("span", {}, "A crop of the target, or a whole frame to draw a box on"),
    choose("Choose a file"), input);

  async function take(file) {
    if (!file) return;
    const image = h("img", { src: URL.createObjectURL(file), alt: "Your photo", draggable: "false" });
    const readable = await image.decode().then(() => true, () => false);
    signal.addEventListener("abort", () => URL.revokeObjectURL(image.src));
    if (!readable) return toast(`${file.name} is not a picture that this browser can read.`, "error");
    const content = await base64(file);
    const onBox = (box) => onQuery({
      request: { image: content, box },
      preview: thumbnail(image, box ?? [0, 0, image.naturalWidth, image.naturalHeight]),
      caption: [h("strong", {}, file.name), box ? "The part in the box" : "The whole photo"],
    });
    element.className = "editor";
    put(element, h("p", {}, "If this is a whole frame, drag a box around the target."),
      boxEditor(image, onBox), choose("Choose another"), input);
    input.value = "";
    onBox(null);
  }

  const listen = (type, handler) => addEventListener(type, handler, { signal });
  listen("paste", (event) => take(event.clipboardData.files[0]));
  listen("dragover", (event) => {
    event.preventDefault();
    element.classList.add("over");
  });
  listen("dragleave", () => element.classList.remove("over"));
  listen("drop", (event) => {
    event.preventDefault();
    element.classList.remove("over");
    take(event.dataTransfer.files[0]);
  });
  return element;
}
