// What is known of the board on show: what the caller may ask of it, and where in time its events lie.

import { asApiError, call } from "./api.js";
import { isRange } from "./span.js";
import { now, parseDuration, seconds } from "./time.js";

/**
 * @import { Range } from "./time.js"
 * @import { View } from "./view.js"
 */

/**
 * @typedef {object} Board
 * @property {string} name
 * @property {boolean} readable Whether the caller may make any query. If not, a public board serves only its precomputed lists.
 * @property {string[]} windows Those that are precomputed. It is empty if the caller may read none.
 * @property {string[][]} combinations The sets of dimensions that may be filtered by together.
 * @property {Range[]} [ranges] Where the events lie, if that is known.
 */

const USUAL_WINDOWS = ["1m", "15m", "1h", "24h", "7d", "30d", "all"];
const MOST_BOARDS_SEARCHED = 12;

/** @type {Board} */
let board = { name: "", readable: false, windows: [], combinations: [] };

export const currentBoard = () => board;

/**
 * Learns about the view's board. A view that names none gets the first that has events.
 * @param {View} view
 * @param {Status["boards"]} boards Exactly those that the caller may read.
 * @param {AbortSignal} signal
 */
export async function loadBoard(view, boards, signal) {
  const defaultFirst = boards.toSorted((a, b) => Number(b.name === "default") - Number(a.name === "default"));
  const candidates = view.board ? boards.filter((b) => b.name === view.board) : defaultFirst.slice(0, isOpening(view) ? MOST_BOARDS_SEARCHED : 1);
  /** @type {Board | undefined} */
  let found;
  for (const status of candidates) {
    const next = await readableBoard(status, signal);
    if (!found || next.ranges?.length) found = next;
    if (next.ranges?.length !== 0) break;
  }
  board = found ?? (await publicBoard(view, signal));
}

/**
 * @param {Status["boards"][number]} status
 * @param {AbortSignal} signal
 * @returns {Promise<Board>}
 */
async function readableBoard({ name, windows, groups, dimensions = [] }, signal) {
  const combinations = [...(groups > 0 ? [["group"]] : []), ...dimensions.map((dimension) => dimension.name.split("+"))];
  // Precomputed lists are served even while the extent cannot be read.
  const ranges = await fetchRanges(name, signal).catch((error) => void asApiError(error));
  return { name, readable: true, windows, combinations, ranges };
}

/**
 * @param {string} name
 * @param {AbortSignal} signal
 * @returns {Promise<Range[]>}
 */
export async function fetchRanges(name, signal) {
  const { ranges } = await call("extent", { board: name }, { signal });
  return (ranges ?? []).map(({ from, to }) => ({ from: seconds(from), to: seconds(to) }));
}

/**
 * The API describes no board to a visitor, so this finds which windows answer.
 * @param {View} view
 * @param {AbortSignal} signal
 * @returns {Promise<Board>}
 */
async function publicBoard(view, signal) {
  const name = view.board || "default";
  const tried = new Set([...USUAL_WINDOWS, ...(name === board.name ? board.windows : []), view.window || "1h"]);
  const answered = await Promise.all([...tried].map(async (window) => {
    try {
      await call("topk", { board: name, window, k: "1" }, { signal });
      return [window];
    } catch (error) {
      if (asApiError(error).transient) throw error;
      return [];
    }
  }));
  return { name, readable: false, windows: answered.flat().sort((a, b) => parseDuration(a) - parseDuration(b)), combinations: [] };
}

/**
 * Whether a view names nothing but a board, and so may open wherever the events are.
 * @param {View} view
 */
const isOpening = (view) => !view.window && !view.period && !view.at && !isRange(view) && !view.item && Object.keys(view.filters).length === 0;

/** The window of a link that names none. */
const usualWindow = () => (board.windows.includes("1h") ? "1h" : (board.windows[0] ?? "1h"));

/** The usual window if it has events, and otherwise the shortest that has. */
export function openingWindow() {
  const age = now() - (board.ranges?.at(-1)?.to ?? Infinity);
  const longer = board.windows.toSorted((a, b) => parseDuration(a) - parseDuration(b));
  return [usualWindow(), ...longer].find((window) => parseDuration(window) > age) ?? "all";
}

/**
 * The board and the window, where a view leaves them out.
 * @param {View} view
 */
export function defaultsFor(view) {
  if (view.window || view.period || isRange(view)) return { board: board.name };
  return { board: board.name, window: isOpening(view) ? openingWindow() : usualWindow() };
}
