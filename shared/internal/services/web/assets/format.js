// Numbers, times and ids as people read them, in the browser's language and the view's time zone.

import { BROWSER_ZONE, DAY, HOUR, MINUTE, now, wallClock } from "./time.js";

/** @import { Range } from "./time.js" */

const whole = new Intl.NumberFormat();
const short = new Intl.NumberFormat(undefined, { notation: "compact", maximumSignificantDigits: 3 });
const hundredths = new Intl.NumberFormat(undefined, { style: "percent", maximumSignificantDigits: 2 });

let zone = BROWSER_ZONE;

/** @param {string} name The zone of all times from now on. */
export function useZone(name) {
  zone = name;
}

/** @param {Count} n */
export const number = (n) => whole.format(n);

/** @param {Count} n */
export const compact = (n) => short.format(n);

/**
 * For a column that has no room for millions.
 * @param {Count} n
 */
export const brief = (n) => (n < 1e6 ? number(n) : compact(n));

/** @param {number} share From 0 to 1. */
export const percent = (share) => hundredths.format(share);

/** @param {number} confidence */
export const probability = (confidence) => confidence.toLocaleString(undefined, { style: "percent", maximumFractionDigits: 1 });

/** @param {Bounds} b */
export const isExact = (b) => b.min_count === b.approx_count;

/**
 * @param {Bounds} b
 * @param {(n: Count) => string} [format]
 */
export const bounds = (b, format = number) => (isExact(b) ? format(b.min_count) : `${format(b.min_count)} – ${format(b.approx_count)}`);

/**
 * The estimate where there is one, and otherwise the bounds.
 * @param {Bounds} b
 * @param {(n: Count) => string} [format]
 */
export const amount = (b, format = number) => (b.estimate === undefined || isExact(b) ? bounds(b, format) : `≈\u00a0${format(b.estimate)}`);

/**
 * Spells out what would otherwise hide or reorder an id's text: control and direction characters, and blanks at its ends.
 * @param {string} id
 */
export function visible(id) {
  /** @param {string} text */
  const spell = (text) => text.replace(/[^]/g, (c) => (c === " " ? "␣" : `\\u${c.charCodeAt(0).toString(16).padStart(4, "0")}`));
  if (isBlank(id)) return spell(id);
  return id.replace(/^\s+|\s+$|[\p{Cc}\p{Bidi_Control}\u200b\u2028\u2029\ufeff]/gu, spell);
}

/** @param {string} text */
export const isBlank = (text) => /^[\s\p{Cc}\p{Default_Ignorable_Code_Point}\u2800]*$/u.test(text);

/**
 * The parts that tell some times from each other and from the present.
 * @param {number[]} times
 * @param {number} grain Seconds.
 * @param {string} timeZone
 */
function formatFor(times, grain, timeZone) {
  const today = wallClock(now(), timeZone).slice(0, 10);
  const clocks = times.map((time) => wallClock(time, timeZone));
  /** @type {Intl.DateTimeFormatOptions} */
  const parts = { timeZone };
  if (grain < DAY) Object.assign(parts, { hour: "2-digit", minute: "2-digit", hourCycle: "h23" });
  if (grain < MINUTE) parts.second = "2-digit";
  if (grain >= DAY || !clocks.every((clock) => clock.startsWith(today))) Object.assign(parts, { month: "short", day: "numeric" });
  if (!clocks.every((clock) => clock.startsWith(today.slice(0, 4)))) parts.year = "numeric";
  return new Intl.DateTimeFormat(undefined, parts);
}

/**
 * @param {number} time
 * @param {number} grain Seconds between the times that are shown together.
 */
export function moment(time, grain = MINUTE) {
  // Day buckets start at midnight UTC, which is still the day before in the Americas.
  return formatFor([time], grain, grain >= DAY && time % DAY === 0 ? "UTC" : zone).format(time * 1000);
}

/**
 * Whole days are named by their dates, the last included. They are marked if they are those of UTC and not of the view's zone.
 * @param {Range} range
 */
export function interval({ from, to }) {
  const ofDays = [zone, "UTC"].find((name) => [from, to].every((time) => wallClock(time, name).endsWith("T00:00:00")));
  if (ofDays) return formatFor([from, to - 1], DAY, ofDays).formatRange(from * 1000, (to - 1) * 1000) + (ofDays === zone ? "" : " UTC");
  const grain = to - from < HOUR && (from % MINUTE || to % MINUTE) ? 1 : MINUTE;
  return formatFor([from, to], grain, zone).formatRange(from * 1000, to * 1000);
}

/**
 * As the API writes it.
 * @param {number} span Seconds, in whole units.
 */
export function duration(span) {
  if (span % DAY === 0) return `${span / DAY}d`;
  if (span % HOUR === 0) return `${span / HOUR}h`;
  return span % MINUTE === 0 ? `${span / MINUTE}m` : `${span}s`;
}

/**
 * In words, to the nearest unit that says enough.
 * @param {number} span Seconds.
 */
export function lasting(span) {
  const units = Object.entries({ day: DAY, hour: HOUR, minute: MINUTE });
  const [unit, size] = units.find(([, size]) => span >= 10 * size || (span >= size && span % size === 0)) ?? ["second", 1];
  return Math.round(span / size).toLocaleString(undefined, { style: "unit", unit, unitDisplay: "long" });
}

/**
 * Turns a message of the API into a sentence.
 * @param {string} text
 */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?]$/.test(text) ? "" : ".");
