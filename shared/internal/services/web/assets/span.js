// A view's span of time, and the changes that lead from one span to another.

import { BROWSER_ZONE, DAY, HOUR, finestKept, knownZone, now, parseDuration, parseTime, rfc3339, seconds, spanOf, wallClock } from "./time.js";
import { NO_SPAN } from "./view.js";

/**
 * @import { Range } from "./time.js"
 * @import { View } from "./view.js"
 */

export const PERIODS = ["hour", "day", "week", "month"];

/** @param {View} view */
export const isRange = (view) => Boolean(view.from || view.to);

/** @param {View} view */
export const isEndless = (view) => (isRange(view) ? !view.from : view.window === "all");

/**
 * Whether the span stays put as time passes.
 * @param {View} view
 */
export const hasEnd = (view) => Boolean(view.at || view.to);

/**
 * The zone in which a view is shown. A period or a range that names none is in UTC, as in the API.
 * @param {View} view
 */
export const zoneOf = (view) => knownZone(view.tz || (view.period || isRange(view) ? "UTC" : BROWSER_ZONE));

/**
 * NaN if the field is empty, or is not ISO 8601.
 * @param {View} view
 * @param {"at" | "from" | "to"} field
 */
export const timeOf = (view, field) => parseTime(view[field], knownZone(view.tz || "UTC"));

/**
 * How a URL spells a time. Ranges and dates follow the wall clock, so that a change of zone keeps the same days.
 * @param {number} time
 * @param {string} kind A period, range or window.
 * @param {string} zone
 */
export function spell(time, kind, zone) {
  if (kind === "window" || kind === "hour") return rfc3339(time);
  return kind === "range" ? wallClock(time, zone).replace(/T00:00:00$/, "") : wallClock(time, zone).slice(0, 10);
}

/** @param {View} view */
export const kindOf = (view) => (isRange(view) ? "range" : view.period || "window");

/**
 * @param {View} view
 * @param {Answer} response
 */
export function tenseOf(view, response) {
  const { from, to } = spanOf(response);
  const present = seconds(response.generated);
  if (from > present && (view.at || view.from)) return "future";
  return hasEnd(view) && to <= present ? "past" : "live";
}

/**
 * Whether other times were counted than a view names. The API lets a window or a range miss by a fifth before it says so,
 * which hides the eighth day of an old week.
 * @param {View} view
 * @param {Answer} response
 */
export function isRounded(view, response) {
  if (response.rounded) return true;
  if (view.period || (!hasEnd(view) && !view.from)) return false;
  const { from, to } = spanOf(response);
  const end = timeOf(view, isRange(view) ? "to" : "at");
  const misses = isRange(view) ? [from - timeOf(view, "from"), to - end] : [to - end, response.from ? to - from - parseDuration(view.window) : 0];
  return misses.some((miss) => Math.abs(miss) >= 60);
}

/**
 * The period that holds a time.
 * @param {string} period
 * @param {number} time
 * @param {string} tz The zone that the reader chose, if any.
 * @returns {Partial<View>}
 */
export function periodAt(period, time, tz) {
  const zone = knownZone(tz || suitableZone(time));
  return { ...NO_SPAN, period, at: spell(time, period, zone), tz: zone };
}

/**
 * Old counts are kept by the UTC day, so any other zone's days would be rounded.
 * @param {number} time
 */
const suitableZone = (time) => (finestKept(time) === DAY ? "UTC" : BROWSER_ZONE);

/**
 * Another kind of span, at the same place in time.
 * @param {View} view
 * @param {string} choice A window, a period or range.
 * @param {Range} shown Where the view's counts lie.
 * @returns {Partial<View>}
 */
export function respan(view, choice, shown) {
  if (choice === "range") {
    const tz = knownZone(view.tz || suitableZone(shown.from));
    return { ...NO_SPAN, from: spell(shown.from, choice, tz), to: spell(shown.to, choice, tz), tz };
  }
  const live = !hasEnd(view) && !(isEndless(view) && shown.to < now() - DAY);
  if (PERIODS.includes(choice)) {
    if (live) return { ...NO_SPAN, period: choice, tz: view.tz || BROWSER_ZONE };
    return periodAt(choice, (view.period ? timeOf(view, "at") : timeOf(view, "at") - 1) || shown.to - 1, view.tz);
  }
  if (live || choice === "all") return { ...NO_SPAN, window: choice };
  return { ...NO_SPAN, window: choice, at: (kindOf(view) === "window" && view.at) || (shown.to < now() ? rfc3339(shown.to) : "") };
}

/**
 * The span before or after. A window or a period that reaches the present goes live.
 * @param {View} view
 * @param {1 | -1} direction
 * @returns {Partial<View> | undefined} Undefined if there is none.
 */
export function neighbour(view, direction) {
  if (isEndless(view) || (direction > 0 && !hasEnd(view))) return undefined;
  if (isRange(view)) return neighbourRange(view, direction);
  const at = view.at ? timeOf(view, "at") : now();
  if (Number.isNaN(at)) return undefined;
  if (view.period && view.period !== "hour") {
    const date = periodStart(view.period, spell(at, view.period, zoneOf(view)), direction);
    return { at: date === periodStart(view.period, spell(now(), view.period, zoneOf(view)), 0) ? "" : date };
  }
  const moved = at + direction * (view.period ? HOUR : parseDuration(view.window));
  if (!(moved > 0 && Number.isFinite(moved))) return undefined;
  return { at: direction > 0 && moved > now() - 60 ? "" : rfc3339(view.period ? moved : moved - (moved % (view.at ? 1 : 60))) };
}

/**
 * The first date of the period that lies some periods from a date.
 * @param {string} period
 * @param {string} date
 * @param {number} steps
 */
function periodStart(period, date, steps) {
  const day = new Date(date);
  if (period === "month") day.setUTCMonth(day.getUTCMonth() + steps, 1);
  else if (period === "week") day.setUTCDate(day.getUTCDate() - ((day.getUTCDay() + 6) % 7) + 7 * steps);
  else day.setUTCDate(day.getUTCDate() + steps);
  return day.toISOString().slice(0, 10);
}

/**
 * Moves by the wall clock, so that whole days stay whole when the clocks change.
 * @param {View} view
 * @param {1 | -1} direction
 */
function neighbourRange(view, direction) {
  const edges = [timeOf(view, "from"), view.to ? timeOf(view, "to") : now()];
  const [from = NaN, to = NaN] = edges.map((time) => seconds(`${wallClock(time, zoneOf(view))}Z`));
  const shift = direction * (to - from);
  if (!(from < to && from + shift >= 0)) return undefined;
  return { from: spell(from + shift, "range", "UTC"), to: spell(to + shift, "range", "UTC") };
}
