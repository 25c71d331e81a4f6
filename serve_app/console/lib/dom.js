// Elements are built from text nodes only, so nothing that a user typed is read as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  return put(element, children);
}

/** Replace an element's children. Lists are flattened; false, null and "" are left out. */
export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Make an element from a name such as "button.primary". */
export function h(name, attributes, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  if (tag === "textarea" || (tag === "input" && !attributes?.type)) element.dir = "auto";
  return fill(element, attributes, children);
}

/** Give an element these children, and leave alone those that are already in their place. */
export function arrange(element, children) {
  const wanted = new Set(children);
  for (const child of [...element.children]) if (!wanted.has(child)) child.remove();
  let next = element.firstElementChild;
  for (const child of children) {
    if (child === next) next = next.nextElementSibling;
    else element.insertBefore(child, next);
  }
}

/**
 * Return `draw(entries)`, which fills `element` from pairs of a key and a function that makes a child.
 * A child is made once for its key, so it keeps the focus and costs nothing while it stays the same.
 */
export function keptChildren(element) {
  let kept = new Map();
  return (entries) => {
    kept = new Map(entries.filter(Boolean).map(([key, make]) => [key, kept.get(key) ?? make()]));
    const children = [...kept.values()].filter(Boolean);
    arrange(element, children);
    return children;
  };
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const ICONS = {
  check: "M4 12.5l5 5L20 6.5",
  cross: "M6 6l12 12M18 6L6 18",
  undo: "M9 14L4 9l5-5M4 9h10a6 6 0 010 12h-3",
  photo: "M4 5h16v14H4zM4 16l5-5 4 4 2-2 5 5M15.5 9h.01",
  folder: "M3 6h6l2 2h10v11H3z",
  camera: "M3 7h12v10H3zM15 11l6-3v8l-6-3",
  alert: "M12 4l9 16H3zM12 10v4M12 17h.01",
  info: "M12 3a9 9 0 100 18 9 9 0 000-18zM12 11v5M12 8h.01",
  theme: "M20 14.5A8 8 0 019.5 4 8 8 0 1020 14.5z",
  play: "M7 4.5v15l12-7.5z",
  pause: "M8 5v14M16 5v14",
  back: "M18 6l-8 6 8 6M6 6v12",
  forward: "M6 6l8 6-8 6M18 6v12",
  outside: "M14 4h6v6M20 4l-9 9M18 14v6H4V6h6",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  frame: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  target: "M12 6a6 6 0 100 12 6 6 0 000-12zM12 2v5M12 17v5M2 12h5M17 12h5",
};

export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: ICONS[name] }));
}
