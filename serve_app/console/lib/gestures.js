// Moving things by pointer and by arrow keys.

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const CLICK_PX = 4;

/** Follow the pointer that `down` pressed. `move` and `drop` are called only if it was dragged. */
export function drag(down, move, drop = () => {}) {
  if (down.button) return;
  const ended = new AbortController();
  let dragged = false;
  const on = (type, handle) =>
    addEventListener(type, (event) => event.pointerId === down.pointerId && handle(event), { signal: ended.signal });
  on("pointermove", (event) => {
    dragged ||= Math.hypot(event.clientX - down.clientX, event.clientY - down.clientY) > CLICK_PX;
    if (dragged) move(event);
  });
  for (const type of ["pointerup", "pointercancel"]) {
    on(type, (event) => {
      ended.abort();
      if (dragged) drop(event);
    });
  }
}

/** The step [right, down] that an arrow key asks for, ten times as long with Shift; else null. */
export function arrowStep(event, length) {
  const step = ARROWS[event.key];
  if (!step || event.altKey || event.ctrlKey || event.metaKey) return null;
  event.preventDefault();
  return step.map((value) => value * length * (event.shiftKey ? 10 : 1));
}
