// The four figures above the lists.

import { currentBoard } from "./board.js";
import { part, write } from "./dom.js";
import { compact, interval, isExact, lasting, moment, number, percent, probability } from "./format.js";
import { isRounded, zoneOf } from "./span.js";
import { DAY, HOUR, MINUTE, clip, seconds, spanOf, totalDuration } from "./time.js";

/**
 * @import { View } from "./view.js"
 * @typedef {[figure: string, note: string]} Cell
 */

/** @type {Cell} */
const BLANK = ["–", ""];

/**
 * @param {TopList} [list]
 * @param {View} [view]
 */
export function showSummary(list, view) {
  write(part("total-name"), list?.counts === "actors" ? "Events" : list?.returned === undefined ? "Total" : "Net total");
  for (const [id, describe] of Object.entries({ total, rate, accuracy, span })) {
    const [figure, note] = list && view ? describe(list, view) : BLANK;
    write(part(id), figure);
    write(part(`${id}-note`), note);
  }
}

/**
 * @param {TopList} list
 * @returns {Cell}
 */
function total(list) {
  const figure = number(list.total) + (list.saturated ? " or more" : "");
  if (list.counts === "actors") return [figure, "The lists count different actors"];
  return [figure, list.returned === undefined ? "Of all items, listed or not" : `After ${number(list.returned)} returned`];
}

/**
 * Time that has not come yet does not count. Nor, for all time, does time with no events.
 * @param {TopList} list
 * @returns {Cell}
 */
function rate(list) {
  const ranges = list.from ? [spanOf(list)] : (currentBoard().ranges ?? []);
  const elapsed = totalDuration(clip(ranges, { from: 0, to: Math.min(seconds(list.to), seconds(list.generated) + 1) }));
  const perSecond = Number(list.total) / elapsed;
  if (!(perSecond > 0 && elapsed > 0)) return BLANK;
  const [unit, size] = Object.entries({ s: 1, min: MINUTE, hour: HOUR }).find(([, size]) => perSecond * size >= 1) ?? ["day", DAY];
  return [`${compact(perSecond * size)} / ${unit}`, `Over ${lasting(elapsed)}`];
}

/**
 * @param {TopList} list
 * @param {View} view
 * @returns {Cell}
 */
function accuracy(list, view) {
  if (list.items.length === 0) return BLANK;
  if (list.items.every(isExact)) return isRounded(view, list) ? ["Rounded span", "The counts in it are exact"] : ["Exact", "Every listed count"];
  const widest = percent(Math.max(...list.items.map((item) => 1 - Number(item.min_count) / Number(item.approx_count))));
  if (list.confidence) return ["Estimated", `Bounds ${widest} apart, ${probability(list.confidence)} confidence`];
  return [`Bounds ${widest} apart`, "At their widest. They always hold"];
}

/**
 * @param {TopList} list
 * @param {View} view
 * @returns {Cell}
 */
function span(list, view) {
  const counted = spanOf(list);
  const zone = zoneOf(view).replaceAll("_", " ");
  if (!list.from) return ["All time", `To ${moment(counted.to)}, ${zone}`];
  const text = interval(counted);
  return [text, lasting(counted.to - counted.from) + (text.endsWith("UTC") ? "" : `, ${zone}`)];
}
