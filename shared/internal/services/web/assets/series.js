// Fetching an item's history where the board has events, at a step that fits the chart and the tiers that the server still keeps.

import { asApiError, call } from "./api.js";
import { fetchRanges } from "./board.js";
import { duration } from "./format.js";
import { DAY, HOUR, MINUTE, WEEK, clip, finestKept, rfc3339, seconds, splitAtGaps, totalDuration } from "./time.js";
import { NO_SPAN, queryOf } from "./view.js";

/**
 * @import { Range } from "./time.js"
 * @import { View } from "./view.js"
 * @typedef {Bounds & Range & {afterGap: boolean}} Column
 */

const STEPS = [10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 2 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK, 30 * DAY, 365 * DAY];
const MOST_COLUMNS = 100;
/** Days are worth thinner columns, so that the peak of a year has a date. */
const MOST_DAYS = 400;
/** A span up to this long is charted whole, even where it is empty. */
const LONGEST_WHOLE = 32 * DAY;

export class Series {
  #view;
  /** The finest step that the server has not rejected. Settings may keep a tier for less than the default time. */
  #finest = 0;

  /** @param {View} view */
  constructor(view) {
    this.#view = view;
  }

  /**
   * @param {Range} span The view's, as the server counts it.
   * @param {AbortSignal} signal
   * @returns {Promise<{columns: Column[], step: number}>}
   */
  async fetch(span, signal) {
    const long = span.to - span.from > LONGEST_WHOLE;
    const parts = long ? splitAtGaps(clip(await fetchRanges(this.#view.board, signal), span)) : [span];
    const finest = Math.max(this.#finest, finestKept(parts[0]?.from ?? span.to));
    const step = STEPS.find((s) => s >= finest && totalDuration(parts) / s <= (s === DAY ? MOST_DAYS : MOST_COLUMNS)) ?? 365 * DAY;
    const whole = !long || (span.from > 0 && totalDuration(parts) > 0.9 * (span.to - span.from));
    const views = whole ? [this.#view] : parts.map((part) => this.#narrowed(part, span, step));
    try {
      const counts = await Promise.all(views.map((view) => call("count", { ...queryOf(view), item_id: view.item, step: duration(step) }, { signal })));
      return { columns: counts.flatMap((count, i) => columnsOf(count, step, i > 0)), step };
    } catch (error) {
      if (asApiError(error).status !== 400 || step === STEPS.at(-1)) throw error;
      this.#finest = step + 1;
      return this.fetch(span, signal);
    }
  }

  /**
   * The view of one part, which starts on a round time.
   * @param {Range} part
   * @param {Range} span
   * @param {number} step
   */
  #narrowed(part, span, step) {
    const from = Math.max(span.from, part.from - (part.from % Math.min(step, DAY)));
    return { ...this.#view, ...NO_SPAN, tz: "", from: rfc3339(from), to: rfc3339(part.to) };
  }
}

/**
 * @param {ItemCount} count
 * @param {number} step
 * @param {boolean} afterGap
 * @returns {Column[]}
 */
function columnsOf(count, step, afterGap) {
  const points = count.series ?? [];
  return points.map((point, i) => {
    const from = seconds(point.from);
    const next = points[i + 1];
    // The series of a period that is under way stops at the present, long before its span does.
    const end = count.to > count.generated ? Math.min(seconds(count.to), from + step) : seconds(count.to);
    return { ...point, from, to: next ? seconds(next.from) : end, afterGap: afterGap && i === 0 };
  });
}
