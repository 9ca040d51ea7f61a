// A ranked table that updates in place, so that focus stays put and rows slide to their new rank.

import { fill, make, part, sizeBar, stepByKey, write } from "./dom.js";
import { visible } from "./format.js";
import { outwardLink, showImage, titleOf, webURL } from "./labels.js";
import { linkTo } from "./view.js";

/**
 * @typedef {object} Figure One cell of a row.
 * @property {"count" | "aside" | "tag"} kind
 * @property {string} text
 * @property {string} [meaning] The same in words, or in full.
 * @property {string} [tone]
 *
 * @typedef {{item: Item, figures: Figure[]}} Line
 * @typedef {{headings: string[], lines: Line[]}} Table Each line has a figure for each heading.
 * @typedef {ReturnType<typeof newRow>} Row
 */

/** A longer id loses its middle, since ids tend to differ at their ends. */
const LONGEST_ID = 120;

const stillness = matchMedia("(prefers-reduced-motion: reduce)");

export class Ranking {
  /** @type {Map<string, Row>} In rank order. */
  #rows = new Map();
  #selected = "";
  #card;
  #list;
  #choose;

  /**
   * @param {"top" | "trending"} card
   * @param {(id: string) => void} choose
   */
  constructor(card, choose) {
    this.#card = card;
    this.#list = part(`${card}-rows`);
    this.#choose = choose;
    this.#list.addEventListener("keydown", (event) => {
      const rows = [...this.#rows.values()];
      const next = stepByKey(event, rows.findIndex(hasFocus), rows.length);
      if (next !== undefined) rows[next]?.link.focus();
    });
    this.#list.addEventListener("focusin", () => this.#keepOneTabStop());
  }

  /**
   * @param {Table} table
   * @param {boolean} choosable Whether a row leads to its item's history.
   */
  show({ headings, lines }, choosable) {
    const place = [...this.#rows.values()].findIndex(hasFocus);
    const focused = document.activeElement;
    const tops = new Map([...this.#rows.values()].map((row) => [row, row.element.offsetTop - this.#list.offsetTop]));
    const full = Math.max(1, ...lines.map((line) => Number(line.item.approx_count)));
    this.#rows = new Map(lines.map((line) => {
      const id = line.item.item_id;
      const row = this.#rows.get(id) ?? newRow(id, this.#choose);
      update(row, line, headings, full);
      if (choosable) row.link.href = linkTo({ item: id });
      return [id, row];
    }));
    const table = part(`${this.#card}-table`);
    table.style.setProperty("--figures", String(headings.length));
    table.classList.toggle("pictured", lines.some((line) => webURL(line.item.label?.image)));
    fill(part(`${this.#card}-headings`), ...(lines.length > 0 ? headings : []).map((heading) => make("span", {}, heading)));
    this.#arrange();
    // All places are read before any row moves, or each move would cost a layout.
    const distances = [...tops].map(([row, top]) => ({ row, distance: top + this.#list.offsetTop - row.element.offsetTop }));
    for (const { row, distance } of distances) slide(row.element, distance);
    if (place >= 0) (focused instanceof HTMLElement && focused.isConnected ? focused : this.#nearest(place)).focus({ preventScroll: true });
    this.select(this.#selected);
    this.#keepOneTabStop();
  }

  /** @param {string} id */
  select(id) {
    this.#selected = id;
    for (const [own, row] of this.#rows) row.link.ariaCurrent = String(own === id);
  }

  /**
   * Where the focus goes when its row has left the list.
   * @param {number} place
   */
  #nearest(place) {
    return [...this.#rows.values()].slice(0, place + 1).at(-1)?.link ?? part(`${this.#card}-title`);
  }

  #arrange() {
    const wanted = [...this.#rows.values()].map((row) => row.element);
    wanted.forEach((element, i) => {
      if (this.#list.children[i] !== element) this.#list.insertBefore(element, this.#list.children.item(i));
    });
    while (this.#list.children.length > wanted.length) this.#list.lastElementChild?.remove();
  }

  /** Tab crosses the list in one row, and the arrows move within it. */
  #keepOneTabStop() {
    const rows = [...this.#rows.values()];
    const stop = rows.find(hasFocus) ?? rows.find((row) => row.link.tabIndex === 0) ?? rows[0];
    for (const row of rows) {
      for (const link of row.element.querySelectorAll("a")) link.tabIndex = row === stop ? 0 : -1;
    }
  }
}

/** @param {Row} row */
const hasFocus = (row) => row.element.contains(document.activeElement);

/**
 * @param {string} id
 * @param {(id: string) => void} choose
 */
function newRow(id, choose) {
  /** @param {string} className */
  const cell = (className) => make("span", { className });
  const cells = { rank: cell("rank"), image: cell("thumb"), title: cell("title"), figures: cell("figures"), bar: cell("bar") };
  const name = make("span", { className: "name" }, cells.title, make("span", { className: "id", title: visible(id) }, shorten(visible(id))));
  const link = make("a", { className: "row", tabIndex: -1 }, cells.rank, cells.image, name, cells.figures, cells.bar);
  link.addEventListener("click", (event) => {
    if (!link.href || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    choose(id);
  });
  return { element: make("li", {}, link), link, url: "", ...cells };
}

/** @param {string} id */
function shorten(id) {
  const characters = [...id];
  return characters.length <= LONGEST_ID ? id : `${characters.slice(0, LONGEST_ID / 2).join("")}…${characters.slice(-LONGEST_ID / 2).join("")}`;
}

/**
 * @param {Row} row
 * @param {Line} line
 * @param {string[]} headings
 * @param {number} full
 */
function update(row, { item, figures }, headings, full) {
  const title = titleOf(item.label);
  write(row.rank, String(item.rank));
  write(row.title, title);
  row.title.title = title;
  showImage(row.image, item.label);
  fill(row.figures, ...figures.map(figureCell));
  sizeBar(row.bar, item, full);
  const spoken = figures.map((figure, i) => figure.text && `${headings[i]} ${figure.meaning ?? figure.text}`);
  row.link.ariaLabel = [item.rank, title, visible(item.item_id), ...spoken].filter(Boolean).join(", ");
  const url = webURL(item.label?.url);
  if (url === row.url) return;
  row.url = url;
  row.link.nextElementSibling?.remove();
  if (url) row.link.after(Object.assign(outwardLink(url, "↗"), { ariaLabel: `Open ${title || visible(item.item_id)}` }));
}

/** @param {Figure} figure */
function figureCell({ kind, text, meaning = "", tone = "" }) {
  const cell = make("span", { className: kind, title: meaning }, text);
  cell.dataset.tone = tone;
  return cell;
}

/**
 * @param {HTMLElement} element
 * @param {number} distance From where it is to where it was.
 */
function slide(element, distance) {
  if (distance === 0 || !element.isConnected || stillness.matches) return;
  element.animate({ transform: [`translateY(${distance}px)`, "none"] }, { duration: 400, easing: "ease-out" });
}
