// Arithmetic on times and zones. A time is in epoch seconds, and a wall clock reads as 2026-05-07T14:02:30.

export const MINUTE = 60;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;
export const WEEK = 7 * DAY;

/** @typedef {{from: number, to: number}} Range It is half-open. */

const MOST_GAPS = 3;

export const BROWSER_ZONE = new Intl.DateTimeFormat().resolvedOptions().timeZone;

export const now = () => Date.now() / 1000;

/** @param {string} time In a response. */
export const seconds = (time) => Date.parse(time) / 1000;

/** @param {number} time */
export const rfc3339 = (time) => `${new Date(time * 1000).toISOString().slice(0, 19)}Z`;

/**
 * An unknown zone gives UTC, so that the page can go on to show the API's error.
 * @param {string} timeZone
 */
export function knownZone(timeZone) {
  try {
    new Intl.DateTimeFormat(undefined, { timeZone });
    return timeZone;
  } catch {
    return "UTC";
  }
}

/**
 * @param {number} time
 * @param {string} timeZone
 */
export function wallClock(time, timeZone) {
  // Swedish dates are written in the order of ISO 8601.
  return new Date(time * 1000).toLocaleString("sv-SE", { timeZone }).replace(" ", "T");
}

/**
 * Reads ISO 8601. The API's other spellings give NaN.
 * @param {string} text
 * @param {string} zone For a time with no offset.
 */
export function parseTime(text, zone) {
  const [, date, clock = "00:00", offset] = text.match(/^(\d{4}-\d\d-\d\d)(?:[T ]([\d:.]+)(Z|[+ -]\d\d:\d\d)?)?$/) ?? [];
  const time = seconds(`${date}T${clock}${offset?.replace(" ", "+") ?? "Z"}`);
  if (!date || Number.isNaN(time)) return NaN;
  if (offset) return time;
  /** @param {number} near */
  const withOffsetAt = (near) => time - (seconds(`${wallClock(near, zone)}Z`) - Math.floor(near));
  // The offset may differ between the first guess and the result, if the clocks change between them.
  return withOffsetAt(withOffsetAt(time));
}

/**
 * A duration such as 1h30m in seconds. Anything else, such as all, is infinite.
 * @param {string} text
 */
export function parseDuration(text) {
  /** @type {Record<string, number>} */
  const units = { s: 1, m: MINUTE, h: HOUR, d: DAY, w: WEEK };
  return [...text.matchAll(/([\d.]+)([smhdw])/g)].reduce((sum, [, n, unit = ""]) => sum + Number(n) * (units[unit] ?? 0), 0) || Infinity;
}

/**
 * A response's span. One with no start begins at zero.
 * @param {Answer} response
 * @returns {Range}
 */
export const spanOf = (response) => ({ from: response.from ? seconds(response.from) : 0, to: seconds(response.to) });

/**
 * The parts of some ranges that lie in a span.
 * @param {Range[]} ranges
 * @param {Range} span
 */
export function clip(ranges, span) {
  return ranges.map(({ from, to }) => ({ from: Math.max(from, span.from), to: Math.min(to, span.to) })).filter(({ from, to }) => from < to);
}

/** @param {Range[]} ranges */
export const totalDuration = (ranges) => ranges.reduce((sum, { from, to }) => sum + to - from, 0);

/**
 * Joins ranges, except across the few gaps that are long beside them.
 * @param {Range[]} ranges
 */
export function splitAtGaps(ranges) {
  const gaps = ranges.map((range, i) => range.from - (ranges[i - 1]?.to ?? range.from));
  const shortestSplit = Math.max(totalDuration(ranges) / 2, gaps.toSorted((a, b) => b - a)[MOST_GAPS] ?? 0);
  /** @type {Range[]} */
  const parts = [];
  ranges.forEach((range, i) => {
    const last = parts.at(-1);
    if (last && (gaps[i] ?? 0) <= shortestSplit) last.to = range.to;
    else parts.push({ ...range });
  });
  return parts;
}

/**
 * The finest bucket that the default tiers keep for a time, with some slack for the time that the page stays open.
 * @param {number} time
 */
export function finestKept(time) {
  const age = now() - time;
  if (age < 14 * MINUTE) return 10;
  if (age < 49 * HOUR) return MINUTE;
  return age < 399 * DAY ? HOUR : DAY;
}
