// Elements are built from nodes, never from markup, so users' text can only ever be text.

const PROPERTIES = new Set(["value", "checked", "selected"]);

/** `h("a.name", {href}, "text")`. The attributes may be left out, and so may any child. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  element.append(...nodes(rest));
  for (const [name, value] of Object.entries(attributes)) set(element, name, value);
  element.classList.add(...classes);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...nodes(children));
  return element;
}

/** Like `fill`, for a part with controls: the focus stays on the one with the same `data-key`. */
export function redraw(element, ...children) {
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  fill(element, children);
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

export function icon(name) {
  const [svg, use] = ["svg", "use"].map((tag) =>
    document.createElementNS("http://www.w3.org/2000/svg", tag),
  );
  svg.setAttribute("class", "icon");
  svg.setAttribute("aria-hidden", "true");
  use.setAttribute("href", `#icon-${name}`);
  svg.append(use);
  return svg;
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "");
}

function set(element, name, value) {
  if (value == null) return;
  if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
  else if (name === "style")
    Object.entries(value).forEach((rule) => element.style.setProperty(...rule));
  else if (PROPERTIES.has(name)) element[name] = value;
  else if (name.startsWith("aria-")) element.setAttribute(name, value);
  else if (value !== false) element.setAttribute(name, value === true ? "" : value);
}
