// A menu of values for each dimension. Every choice leads to a combination that the board counts.

import { call } from "./api.js";
import { currentBoard } from "./board.js";
import { fill, keepFocus, make, part } from "./dom.js";
import { compact, visible } from "./format.js";
import { Poller } from "./poll.js";
import { go, queryOf } from "./view.js";

/** @import { Filters, View } from "./view.js" */

const REFRESH_SECONDS = 60;
const MOST_VALUES = "1000";
/** The value of the option that asks for a typed value. All others hold Filters as JSON. */
const OTHER = "other";

const poller = new Poller();

/** @param {View} view */
export function followFilters(view) {
  const names = [...new Set([...currentBoard().combinations.flat(), ...Object.keys(view.filters)])];
  const menus = names.map((name) => new Menu(name, view.filters));
  const focused = document.activeElement?.id;
  keepFocus(part("filters"), () => {
    // Equal menus cannot be kept, since their listeners hold the last view's filters.
    part("filters").replaceChildren();
    fill(part("filters"), ...menus.map((menu) => menu.element));
  }, () => menus.find((menu) => focused?.startsWith(menu.select.id))?.select);

  poller.start(async (signal) => {
    const dimensions = new Set(menus.flatMap((menu) => menu.combination?.join("+") ?? []));
    await Promise.all([...dimensions].map(async (dimension) => {
      const parameters = { ...queryOf({ ...view, filters: {} }), dimension: dimension === "group" ? "" : dimension, k: MOST_VALUES };
      const list = await call("groups", parameters, { signal });
      for (const menu of menus) if (menu.combination?.join("+") === dimension) menu.offer(list);
    }));
    return REFRESH_SECONDS;
  }, () => {
    for (const menu of menus) menu.offerTyping();
  });
}

class Menu {
  #name;
  #filters;
  #listed = false;

  /**
   * @param {string} name
   * @param {Filters} filters Those in force.
   */
  constructor(name, filters) {
    this.#name = name;
    this.#filters = filters;
    this.combination = combinationFor(name, Object.keys(filters));
    this.select = make("select", { id: `filter-${name}`, onchange: () => this.#choose() }, ...this.#fixedOptions());
    this.element = make("label", { className: "field filter" }, make("span", {}, name), this.select);
    this.element.dataset.active = String(Object.hasOwn(filters, name));
  }

  /** @param {GroupList} list Of this menu's combination. */
  offer(list) {
    // Replacing the options would move them under the pointer.
    if (this.#listed && document.activeElement === this.select) return;
    this.#listed = true;
    const kept = this.#kept();
    const options = list.groups.flatMap(({ group, dimensions = { group }, total }) => {
      const agrees = Object.entries(kept).every(([name, value]) => dimensions[name] === value);
      const added = Object.keys(dimensions).filter((name) => name !== this.#name && !Object.hasOwn(kept, name));
      if (!agrees) return [];
      const text = [this.#name, ...added].map((name) => visible(dimensions[name] ?? "")).join(" · ");
      const defaultSelected = added.length === 0 && dimensions[this.#name] === this.#filters[this.#name];
      return make("option", { value: JSON.stringify(dimensions), defaultSelected }, defaultSelected ? text : `${text} (${compact(total)})`);
    });
    // The value in force keeps its place in the order, so that the arrow keys go on from it.
    const fixed = this.#fixedOptions().slice(0, options.some((option) => option.defaultSelected) ? 1 : 2);
    this.select.replaceChildren(...fixed, ...options);
    if (list.unlisted_max > 0) this.offerTyping();
  }

  /** For values that are not listed. One typed value cannot complete a combination that lacks two. */
  offerTyping() {
    const lacksOne = this.combination?.length === Object.keys(this.#kept()).length + 1;
    const offered = [...this.select.options].some((option) => option.value === OTHER);
    if (lacksOne && !offered) this.select.add(make("option", { value: OTHER }, "Type a value…"));
  }

  /** The other filters that stay in force when a value is chosen here. */
  #kept() {
    return only(this.#filters, (this.combination ?? []).filter((name) => name !== this.#name));
  }

  #fixedOptions() {
    const all = make("option", { value: JSON.stringify(without(this.#filters, this.#name)) }, "All");
    if (!Object.hasOwn(this.#filters, this.#name)) return [all];
    return [all, make("option", { value: JSON.stringify(this.#filters), defaultSelected: true }, visible(this.#filters[this.#name] ?? ""))];
  }

  #choose() {
    if (this.select.value !== OTHER) {
      go({ filters: JSON.parse(this.select.value), item: "" });
      return;
    }
    const field = this.element.querySelector("input") ?? make("input", { id: `${this.select.id}-typed`, ariaLabel: this.#name, autocapitalize: "off" });
    field.onchange = () => field.value && go({ filters: { ...this.#kept(), [this.#name]: field.value }, item: "" });
    this.element.append(field);
    field.focus();
  }
}

/**
 * The combination with a dimension that adds the fewest others, and then keeps the most filters in force.
 * @param {string} name
 * @param {string[]} active
 */
function combinationFor(name, active) {
  /** @param {string[]} names */
  const added = (names) => names.filter((other) => other !== name && !active.includes(other)).length;
  return currentBoard().combinations.filter((names) => names.includes(name)).sort((a, b) => added(a) - added(b) || b.length - a.length)[0];
}

/**
 * Drops a filter, and any others that the board does not count without it.
 * @param {Filters} filters
 * @param {string} name
 */
function without(filters, name) {
  if (!Object.hasOwn(filters, name)) return filters;
  const rest = Object.keys(filters).filter((other) => other !== name);
  const counted = currentBoard().combinations.filter((names) => names.every((other) => rest.includes(other)));
  return only(filters, counted.sort((a, b) => b.length - a.length)[0] ?? []);
}

/**
 * @param {Filters} filters
 * @param {string[]} names
 */
const only = (filters, names) => Object.fromEntries(Object.entries(filters).filter(([name]) => names.includes(name)));
