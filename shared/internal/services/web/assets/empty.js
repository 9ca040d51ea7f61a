// Where a board's events are, for a view that shows none of them or only old ones.

import { currentBoard } from "./board.js";
import { advice } from "./card.js";
import { fill, make, part } from "./dom.js";
import { interval } from "./format.js";
import { currentKey } from "./key.js";
import { paragraph, viewLink } from "./notices.js";
import { hasEnd, periodAt, tenseOf } from "./span.js";
import { HOUR, clip, finestKept, now, spanOf, splitAtGaps } from "./time.js";
import { NO_SPAN } from "./view.js";

/**
 * @import { Range } from "./time.js"
 * @import { View } from "./view.js"
 */

/**
 * @param {TopList} list
 * @param {View} view
 */
export function whyEmpty(list, view) {
  const { readable, ranges } = currentBoard();
  if (list.total > 0) return advice("No item to list", "This span has events, but their items are blocked or too rare to be named.");
  if (list.returned) return advice("No item to list", "Everything counted in this span was returned.");
  if (!readable) return advice("No events in this span", "Try a longer window.");
  if (ranges?.length === 0) return [...advice("This board has no events yet", "Send a file of them, or just one:"), ...sendCommands(view.board)];
  if (Object.keys(view.filters).length > 0 && clip(ranges ?? [spanOf(list)], spanOf(list)).length > 0) {
    return [...advice("No events match the filters", "Try another value, or a longer span."), links(viewLink("Clear the filters", { filters: {}, item: "" }))];
  }
  const title = tenseOf(view, list) === "future" ? "This span has not begun" : "No events in this span";
  if (!ranges) return advice(title, "Try a longer span.");
  return [...advice(title, `This board's events are from ${describe(ranges)}.`), links(viewLink("All time", { ...NO_SPAN, window: "all" }), ...lastPeriods(ranges, view))];
}

/**
 * A live view of events that ended long ago must not pass for the present.
 * @param {TopList} [list]
 * @param {View} [view]
 */
export function showAge(list, view) {
  const ranges = currentBoard().ranges ?? [];
  const isOld = (ranges.at(-1)?.to ?? Infinity) < now() - HOUR;
  if (!list?.items.length || !view || hasEnd(view) || !isOld) fill(part("age"));
  else fill(part("age"), paragraph(`This board's events are from ${describe(ranges)}.`, "It has none since."), links(...lastPeriods(ranges, view)));
}

/** @param {Range[]} ranges */
const describe = (ranges) => new Intl.ListFormat("en").format(splitAtGaps(ranges).map(interval));

/**
 * @param {Range[]} ranges
 * @param {View} view
 */
function lastPeriods(ranges, view) {
  const newest = ranges.at(-1)?.to ?? now();
  // The middle of the last bucket has the same date in most zones.
  return ["day", "week", "month"].map((period) => viewLink(`Final ${period}`, periodAt(period, newest - finestKept(newest) / 2, view.tz)));
}

/** @param {HTMLElement[]} children */
const links = (...children) => make("div", { className: "links" }, ...children);

/** @param {string} board */
function sendCommands(board) {
  const site = new URL(".", location.href).href.replace(/\/$/, "");
  const key = currentKey() ? ' -H "X-Api-Key: $TOPK_KEY"' : "";
  return [
    make("code", {}, `topk send --url '${site}' --board ${board} --backfill events.csv`),
    make("code", {}, `curl '${site}/api/v1/events?board=${board}'${key} -d '{"item_id":"hello"}'`),
  ];
}
