// The controls that choose the span of time.

import { currentBoard } from "./board.js";
import { fill, find, keepFocus, make, offer, part, write } from "./dom.js";
import { PERIODS, hasEnd, isEndless, isRange, kindOf, neighbour, respan, spell, timeOf, zoneOf } from "./span.js";
import { BROWSER_ZONE, DAY, clip, now, parseTime, spanOf, wallClock } from "./time.js";
import { go, viewInURL } from "./view.js";

/** @import { View } from "./view.js" */

const CLOCK_MS = 10_000;
const FIELDS = /** @type {const} */ (["at", "from", "to"]);
const ZONES = [BROWSER_ZONE, "UTC", ...Intl.supportedValuesOf("timeZone")];

const zones = find("tz", HTMLSelectElement);

/** @type {HTMLInputElement | undefined} The field whose typing made the current entry of the browser's history. */
let edited;
/** @type {HTMLInputElement | undefined} Chromium has no active element while the focus passes from one part of a date to the next. */
let focused;

/** @param {() => Answer | undefined} shown The response on the page. */
export function watchWhen(shown) {
  part("spans").addEventListener("change", ({ target }) => {
    if (target instanceof HTMLInputElement) go(respan(viewInURL(), target.value, whereCounted(shown())));
  });
  part("earlier").addEventListener("click", () => go(neighbour(viewInURL(), -1) ?? {}));
  part("later").addEventListener("click", () => go(neighbour(viewInURL(), 1) ?? {}));
  part("now").addEventListener("click", () => go({ at: "", to: "" }));
  zones.addEventListener("change", () => go({ tz: zones.value }));
  for (const name of FIELDS) {
    const field = find(name, HTMLInputElement);
    field.addEventListener("change", () => chooseTime(name, field));
    field.addEventListener("focus", () => {
      focused = field;
    });
    field.addEventListener("blur", () => {
      focused = undefined;
      edited = undefined;
      showTimes(viewInURL());
    });
  }
  addEventListener("popstate", () => {
    edited = undefined;
    showTimes(viewInURL());
  });
  setInterval(() => showTimes(viewInURL(), document.activeElement), CLOCK_MS);
}

/**
 * A span with no start is narrowed to the board's events.
 * @param {Answer} [response]
 */
function whereCounted(response) {
  const span = response ? spanOf(response) : { from: now() - DAY, to: now() };
  if (span.from > 0) return span;
  const ranges = clip(currentBoard().ranges ?? [], span);
  return { from: ranges[0]?.from ?? span.to - DAY, to: ranges.at(-1)?.to ?? span.to };
}

/**
 * A field reports each part of a date as it is typed, so all but the first report amend the history.
 * @param {typeof FIELDS[number]} name
 * @param {HTMLInputElement} field
 */
function chooseTime(name, field) {
  const view = viewInURL();
  // Noon lies in its date even where the clocks skip midnight.
  const time = parseTime(field.type === "date" ? `${field.value}T12:00` : field.value, zoneOf(view));
  const cleared = !field.value && !field.validity.badInput;
  if (!cleared && !(time >= 0)) return;
  const amend = edited === field;
  edited = field === focused ? field : undefined;
  const changed = go({ [name]: cleared ? "" : spell(time, kindOf(view), zoneOf(view)) }, amend);
  if (!changed && !amend) edited = undefined;
}

/** @param {View} view */
export function showWhen(view) {
  const { readable, windows } = currentBoard();
  const chosen = kindOf(view) === "window" ? view.window : kindOf(view);
  const custom = readable && kindOf(view) === "window" ? [view.window] : [];
  const radios = () => [...part("spans").querySelectorAll("input")];
  keepFocus(part("spans"), () => {
    fill(part("windows"), ...[...new Set([...windows, ...custom])].map(segment));
    fill(part("periods"), ...(readable ? [...PERIODS, "range"] : []).map(segment));
    for (const radio of radios()) radio.checked = radio.value === chosen;
  }, () => radios().find((radio) => radio.checked));

  part("when").hidden = !readable;
  // A disabled button would drop the focus.
  part("earlier").ariaDisabled = String(!neighbour(view, -1));
  part("later").ariaDisabled = String(!neighbour(view, 1));
  part("now").ariaPressed = String(!hasEnd(view));
  part("earlier").hidden = part("later").hidden = isEndless(view);
  write(part("at-name"), view.period ? `${view.period} of` : "Ending");
  showTimes(view, edited);
  offer(zones, ZONES, zoneOf(view));
  zones.hidden = !readable;
}

/** @param {string} value */
const segment = (value) => make("label", {}, make("input", { type: "radio", name: "span", value }), make("span", {}, value));

/**
 * An open end shows the present, which is also the handiest start for picking a past time.
 * @param {View} view
 * @param {Element | null} [busy] A field to leave as it is.
 */
function showTimes(view, busy) {
  for (const name of FIELDS) {
    const field = find(name, HTMLInputElement);
    if (field.parentElement) field.parentElement.hidden = isRange(view) === (name === "at");
    if (field === busy) continue;
    const isDate = name === "at" && view.period !== "" && view.period !== "hour";
    const time = view[name] || name === "from" ? timeOf(view, name) : now();
    field.type = isDate ? "date" : "datetime-local";
    // With no limit, the year would take six digits.
    field.max = isDate ? "8999-12-31" : "8999-12-31T00:00";
    field.value = Number.isNaN(time) ? "" : wallClock(time, zoneOf(view)).slice(0, isDate ? 10 : 16);
  }
}
