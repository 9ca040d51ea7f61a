// A card that holds one list: its table or the reason for none, its captions and its download.

import { asApiError, callForCSV } from "./api.js";
import { currentBoard } from "./board.js";
import { fill, make, part, write } from "./dom.js";
import { amount, bounds } from "./format.js";
import { explain } from "./notices.js";
import { Ranking } from "./ranking.js";
import { tenseOf } from "./span.js";

/**
 * @import { Figure, Table } from "./ranking.js"
 * @import { View } from "./view.js"
 */

/**
 * @typedef {object} Contents
 * @property {Table} [table]
 * @property {string} [about] Beside the title.
 * @property {string} [note] Under the table.
 * @property {HTMLElement[]} [ifEmpty] What stands in for the rows.
 * @property {Record<string, string>} [query] The parameters that give the same list as CSV.
 */

const LIVE_SECONDS = 2;
/** A past list still changes when late events come. */
const PAST_SECONDS = 30;

export class Card {
  #name;
  #ranking;
  /** @type {Contents["query"]} */
  #query;

  /**
   * @param {"top" | "trending"} name
   * @param {(id: string) => void} choose Called when the reader picks an item.
   */
  constructor(name, choose) {
    this.#name = name;
    this.#ranking = new Ranking(name, choose);
    part(`${name}-csv`).addEventListener("click", (event) => event.detail < 2 && this.#download());
  }

  /** @param {Contents} contents */
  show({ table = { headings: [], lines: [] }, about = "", note = "", ifEmpty = [], query }) {
    const empty = table.lines.length === 0;
    this.#query = query;
    this.#ranking.show(table, currentBoard().readable);
    write(part(`${this.#name}-about`), about);
    write(part(`${this.#name}-note`), note);
    fill(part(`${this.#name}-empty`), ...(empty ? ifEmpty : []));
    part(`${this.#name}-csv`).hidden = empty || !query;
    if (empty) fill(part(`${this.#name}-problem`));
  }

  /** @param {string} id */
  select(id) {
    this.#ranking.select(id);
  }

  /** A plain link could not send the key. */
  async #download() {
    const query = this.#query ?? {};
    const problem = part(`${this.#name}-problem`);
    try {
      const { text, headers } = await callForCSV(this.#name === "top" ? "topk" : "trending", query);
      const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
      make("a", { href, download: fileName(this.#name, query, headers) }).click();
      URL.revokeObjectURL(href);
      fill(problem);
    } catch (error) {
      explain(problem, "The list was not downloaded.", asApiError(error), false);
    }
  }
}

/**
 * The name says what the rows do not: the board, the filters, the span that was counted, and whether the list is stale.
 * @param {string} list
 * @param {Record<string, string>} query
 * @param {Headers} headers
 */
function fileName(list, query, headers) {
  const filters = Object.entries(query).filter(([name]) => /^(group$|dim\.)/.test(name)).map(([, value]) => value.slice(0, 40));
  const span = ["Topk-From", "Topk-To"].map((name) => headers.get(name)?.replace("T00:00:00Z", "").replaceAll(":", "") ?? "all");
  const parts = [list, query.board, ...filters, ...span, ...(headers.get("Topk-Stale") === "true" ? ["stale"] : [])];
  return `${parts.join("_").replace(/[^\p{L}\p{N}_-]+/gu, "-")}.csv`;
}

/**
 * @param {string} title
 * @param {string} text
 */
export const advice = (title, text) => [make("strong", {}, title), make("p", {}, text)];

/** @param {Answer} list */
export const countHeading = (list) => (list.counts === "actors" ? "Actors" : list.returned === undefined ? "Count" : "Net");

/**
 * @param {Item} item
 * @returns {Figure}
 */
export const countFigure = (item) => ({ kind: "count", text: amount(item), meaning: bounds(item) });

/**
 * Seconds until a list is asked for again.
 * @param {View} view
 * @param {Answer & {maxAge: number}} list
 */
export const pause = (view, list) => (tenseOf(view, list) === "live" || list.stale ? Math.max(LIVE_SECONDS, list.maxAge) : PAST_SECONDS);
