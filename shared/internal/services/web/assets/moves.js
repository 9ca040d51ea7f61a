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
  #asking = false;
  #view;
  #arrived;
  about = "";
  /** @type {string[]} */
  headings = [];

  /**
   * @param {View} view
   * @param {() => void} arrived Called when a comparison has come.
   */
  constructor(view, arrived) {
    this.#view = view;
    this.#arrived = arrived;
  }

  /**
   * Does not wait for the comparison, so that a slow one never holds up the list.
   * @param {TopList} list
   * @param {AbortSignal} signal
   */
  refresh(list, signal) {
    if (list.items.length === 0) return;
    const known = list.items.every((item) => this.#previous.has(item.item_id));
    if (!isComparable(this.#view)) this.#compareWithOpening(list);
    else if (!this.#asking && now() - this.#asked >= (known ? REFRESH_SECONDS : NEWCOMER_SECONDS)) this.#ask(signal);
  }

  /** @param {AbortSignal} signal */
  async #ask(signal) {
    this.#asking = true;
    try {
      /** @type {TopList} */
      const list = await call("topk", { ...queryOf(this.#view), k: this.#view.k, compare: "previous" }, { signal });
      this.#compareWithPrevious(/** @type {ComparedList} */ (list));
      this.#arrived();
    } catch (error) {
      if (!signal.aborted) asApiError(error);
    } finally {
      this.#asking = false;
      if (!signal.aborted) this.#asked = now();
    }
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
    if (list.items.every((item) => opening.get(item.item_id) === item.rank)) return;
    this.headings = ["Move"];
    this.about = "Moves since this view was opened";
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
