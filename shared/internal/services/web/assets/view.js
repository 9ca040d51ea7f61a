// What the page shows. The URL is the only copy, so every view can be shared, reloaded and gone back to.

const SPAN_FIELDS = /** @type {const} */ (["window", "period", "at", "from", "to"]);
const FIELDS = /** @type {const} */ (["board", ...SPAN_FIELDS, "tz", "k", "trending", "item"]);

/**
 * @typedef {Record<string, string>} Filters A value for each of some dimensions. The group is the one named group.
 * @typedef {Record<typeof FIELDS[number], string> & {filters: Filters}} View An empty field means the default.
 */

/** A change that removes the span. */
export const NO_SPAN = Object.fromEntries(SPAN_FIELDS.map((name) => [name, ""]));

/** @returns {View} */
export function viewInURL(search = location.search) {
  const query = new URLSearchParams(search);
  const fields = /** @type {Omit<View, "filters">} */ (Object.fromEntries(FIELDS.map((name) => [name, query.get(name) ?? ""])));
  const filters = [...query].filter(([name, value]) => value && (name === "group" || name.startsWith("dim.")));
  return { ...fields, filters: Object.fromEntries(filters.map(([name, value]) => [name.replace(/^dim\./, ""), value])) };
}

/** The view as it was before pin filled in defaults that may yet change. */
export const viewAsked = () => viewInURL(history.state?.asked);

/**
 * The parameters that all queries about a view share.
 * @param {View} view
 * @returns {Record<string, string>}
 */
export function queryOf({ board, filters, window, period, at, from, to, tz }) {
  const narrowing = Object.entries(filters).map(([name, value]) => [name === "group" ? name : `dim.${name}`, value]);
  return { board, ...Object.fromEntries(narrowing), window, period, at, from, to, tz };
}

/** @param {Partial<View>} change */
export function linkTo(change) {
  const view = { ...viewInURL(), ...change };
  const parameters = Object.entries({ ...queryOf(view), k: view.k, trending: view.trending, item: view.item });
  const query = String(new URLSearchParams(parameters.filter(([, value]) => value)));
  return query ? `?${query}` : location.pathname;
}

/**
 * Writes the defaults into the URL. They depend on the caller's key, so a link without them would show others another view.
 * @param {Partial<View>} defaults
 * @param {boolean} provisional Whether viewAsked goes on leaving them out, even after a reload.
 */
export function pin(defaults, provisional) {
  const asked = history.state?.asked ?? location.search;
  history.replaceState(provisional ? { asked } : null, "", linkTo(defaults));
}

/**
 * @param {Partial<View>} change
 * @param {boolean} [amend] Whether to replace the current entry of the browser's history.
 * @returns {boolean} Whether the view changed.
 */
export function go(change, amend = false) {
  const link = linkTo(change);
  if (link === linkTo({})) return false;
  history[amend ? "replaceState" : "pushState"](null, "", link);
  dispatchEvent(new Event("viewchange"));
  return true;
}

/** @param {() => void} changed Called after go, Back and Forward. */
export function watchView(changed) {
  addEventListener("viewchange", changed);
  addEventListener("popstate", changed);
}
