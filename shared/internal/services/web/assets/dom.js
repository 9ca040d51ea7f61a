// Building the page. Text only ever enters it as text nodes and attribute values.

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} kind
 * @returns {T}
 */
export function find(id, kind) {
  const found = document.getElementById(id);
  if (!(found instanceof kind)) throw new Error(`the page has no ${kind.name} #${id}`);
  return found;
}

/** @param {string} id */
export const part = (id) => find(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Partial<HTMLElementTagNameMap[K]>} [properties]
 * @param {(Node | string)[]} children
 */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, properties);
  element.append(...children);
  return element;
}

/**
 * Leaves equal text alone, which keeps the reader's selection and spares a screen reader the repeat.
 * @param {HTMLElement} element
 * @param {string} text
 */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Like write, for elements. A box with no children is hidden.
 * @param {HTMLElement} box
 * @param {HTMLElement[]} children
 */
export function fill(box, ...children) {
  box.hidden = children.length === 0;
  const same = children.length === box.children.length && children.every((child, i) => child.isEqualNode(box.children.item(i)));
  if (!same) box.replaceChildren(...children);
}

/**
 * Redraws a box. If that removes the focused element, the focus goes to a successor.
 * @param {HTMLElement} box
 * @param {() => void} draw
 * @param {() => HTMLElement | null | undefined} successor
 */
export function keepFocus(box, draw, successor) {
  const hadFocus = box.contains(document.activeElement);
  draw();
  if (hadFocus && !box.contains(document.activeElement)) successor()?.focus({ preventScroll: true });
}

/**
 * @param {HTMLSelectElement} select
 * @param {string[]} usual
 * @param {string} chosen It is offered too.
 */
export function offer(select, usual, chosen) {
  fill(select, ...[...new Set([...usual, chosen])].map((value) => make("option", { value }, value)));
  select.value = chosen;
}

/**
 * @param {HTMLElement} bar
 * @param {Bounds} bounds
 * @param {number} full The count that fills the bar.
 */
export function sizeBar(bar, bounds, full) {
  bar.style.setProperty("--low", String(Number(bounds.min_count) / full));
  bar.style.setProperty("--high", String(Number(bounds.approx_count) / full));
}

/**
 * Where an arrow, Home or End leads from a place in a row of things. Other keys give undefined.
 * @param {KeyboardEvent} event
 * @param {number} place
 * @param {number} length
 */
export function stepByKey(event, place, length) {
  if (event.altKey || event.ctrlKey || event.metaKey) return undefined;
  const next = { ArrowUp: place - 1, ArrowLeft: place - 1, ArrowDown: place + 1, ArrowRight: place + 1, Home: 0, End: length - 1 }[event.key];
  if (next === undefined) return undefined;
  event.preventDefault();
  return Math.max(0, Math.min(length - 1, next));
}
