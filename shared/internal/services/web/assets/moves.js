// Each item's place now, against its place in an earlier list.

import { asApiError, call } from "./api.js";
import { currentBoard } from "./board.js";
import { amount, brief, interval, number } from "./format.js";
import { isEndless } from "./span.js";
import { clip, now, seconds } from "./time.js";
import { queryOf } from "./view.js";

/**
 * @import { Figure } from "./ranking.js"
 * @import { View } from "./view.js"
 */

const REFRESH_SECONDS = 30;
/** The least wait when an item has entered the list. */
const NEWCOMER_SECONDS = 4;

/**
 * All time has no span before it, and a visitor may not ask for one.
 * @param {View} view
 */
export const isComparable = (view) => currentBoard().readable && !isEndless(view);

/**
 * Compares with the previous span where it can, and otherwise with the first list seen.
 * A comparison is computed, so it is a request of its own: rarer than the list's, and free to fail.
 */
export class Moves {
  /** @type {Map<string, Comparison>} */
  #previous = new Map();
  /** @type {Map<string, number> | undefined} */
  #opening;
  #asked = 0;
  #view;
  about = "";
  /** @type {string[]} */
  headings = [];

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /**
   * @param {TopList} list
   * @param {AbortSignal} signal
   * @returns {Promise<boolean>} Whether the list should be drawn again.
   */
  async refresh(list, signal) {
    if (list.items.length === 0) return false;
    if (!isComparable(this.#view)) return this.#compareWithOpening(list);
    const known = list.items.every((item) => this.#previous.has(item.item_id));
    if (now() - this.#asked < (known ? REFRESH_SECONDS : NEWCOMER_SECONDS)) return false;
    this.#asked = now();
    const parameters = { ...queryOf(this.#view), k: this.#view.k, compare: "previous" };
    const compared = await call("topk", parameters, { signal }).catch((error) => void asApiError(error));
    if (compared) this.#compareWithPrevious(/** @type {ComparedList} */ (/** @type {TopList} */ (compared)));
    return compared !== undefined;
  }

  /** @param {ComparedList} list */
  #compareWithPrevious(list) {
    const span = { from: seconds(list.previous_from), to: seconds(list.previous_to) };
    const unused = list.items.every((item) => item.previous_rank === null) && clip(currentBoard().ranges ?? [span], span).length === 0;
    this.#previous = new Map(list.items.map((item) => [item.item_id, item]));
    this.headings = unused ? [] : ["Before", "Move"];
    this.about = unused ? "No events in the span before" : `Against ${interval(span)}`;
  }

  /** @param {TopList} list */
  #compareWithOpening(list) {
    const opening = (this.#opening ??= new Map(list.items.map((item) => [item.item_id, item.rank])));
    if (this.headings.length > 0 || list.items.every((item) => opening.get(item.item_id) === item.rank)) return false;
    this.headings = ["Move"];
    this.about = "Moves since this view was opened";
    return true;
  }

  /**
   * One for each heading.
   * @param {Item} item
   * @returns {Figure[]}
   */
  figures(item) {
    if (this.headings.length === 0) return [];
    if (this.#opening) return [move(this.#opening.get(item.item_id), item.rank, this.#opening.size)];
    const was = this.#previous.get(item.item_id);
    if (!was) return [{ kind: "aside", text: "" }, { kind: "tag", text: "" }];
    const before = { min_count: was.previous_min_count, approx_count: was.previous_count, estimate: was.previous_estimate };
    return [{ kind: "aside", text: amount(before, brief), meaning: amount(before) }, move(was.previous_rank ?? undefined, item.rank, 1000)];
  }
}

/**
 * @param {number | undefined} before
 * @param {number} rank
 * @param {number} depth The length of the earlier list.
 * @returns {Figure}
 */
function move(before, rank, depth) {
  if (before === undefined) return { kind: "tag", text: "new", tone: "new", meaning: `not in the earlier top ${number(depth)}` };
  if (before > rank) return { kind: "tag", text: `▲ ${before - rank}`, tone: "up", meaning: `up from rank ${before}` };
  if (before < rank) return { kind: "tag", text: `▼ ${rank - before}`, tone: "down", meaning: `down from rank ${before}` };
  return { kind: "tag", text: "–", meaning: "same rank" };
}
