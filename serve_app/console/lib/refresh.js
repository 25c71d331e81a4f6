// Keeping a page up to date.

import { wasCancelled } from "./api.js";
import { pause } from "./presence.js";

/** Run `work` again and again while the page is open and in sight. `report` gets its error, or null. */
export async function keepFresh(everyMs, signal, work, report) {
  for (await pause(everyMs); !signal.aborted; await pause(everyMs)) {
    if (document.hidden) continue;
    try {
      await work();
      report(null);
    } catch (error) {
      if (!wasCancelled(error)) report(error);
    }
  }
}

const holdsNoText = (element) => element.childNodes.length === element.children.length;
const sameBox = (a, b) => holdsNoText(a) && holdsNoText(b) && a.cloneNode().isEqualNode(b.cloneNode());

/** Give `element` these children, but leave alone those that are the same, with their focus. */
export function patch(element, children) {
  const old = [...element.children];
  children.forEach((child, index) => {
    const before = old[index];
    if (!before) element.append(child);
    else if (sameBox(before, child)) patch(before, [...child.children]);
    else if (!before.isEqualNode(child)) before.replaceWith(child);
  });
  for (const rest of old.slice(children.length)) rest.remove();
}
