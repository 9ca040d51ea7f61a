// Wires the parts of the dashboard to the view in the URL.

import { asApiError, call } from "./api.js";
import { Moderation } from "./blocklist.js";
import { currentBoard, defaultsFor, loadBoard } from "./board.js";
import { showControls, watchControls } from "./controls.js";
import { part } from "./dom.js";
import { followFilters } from "./filters.js";
import { useZone } from "./format.js";
import { History } from "./history.js";
import { watchKey } from "./key.js";
import { patiently, showFailure, showWarnings } from "./notices.js";
import { Poller } from "./poll.js";
import { watchSearch } from "./search.js";
import { zoneOf } from "./span.js";
import { Top } from "./top.js";
import { Trending } from "./trending.js";
import { go, pin, queryOf, viewAsked, viewInURL, watchView } from "./view.js";
import { showWhen, watchWhen } from "./when.js";

/** @import { View } from "./view.js" */

const BOARD_SECONDS = 30;
/** For a board that awaits its first events, or a pipeline that is behind. */
const EXPECTANT_SECONDS = 3;
const VISITOR_SECONDS = 600;

const boardPoller = new Poller();
const itemHistory = new History();
const top = new Top(choose, lead);
const trending = new Trending(choose);
const moderation = new Moderation(() => {
  top.refresh();
  trending.refresh();
});

/** @type {Status["boards"]} */
let boards = [];
/** @type {View | undefined} Undefined while its board loads. */
let shown;
/** With no item in the URL, the view's first leader is shown. It stays when overtaken, so Block never changes its target. */
let leader = "";
/** @type {Map<string, string>} What each part of the page was last started with. */
const inputs = new Map();

/**
 * Whether a part must be restarted.
 * @param {string} name
 * @param {unknown[]} values All that the part depends on.
 */
function changed(name, ...values) {
  const before = inputs.get(name);
  inputs.set(name, JSON.stringify(values));
  return inputs.get(name) !== before;
}

/** @param {string} item */
function choose(item) {
  go({ item });
  itemHistory.enter();
}

/** @param {string} item */
function lead(item) {
  leader ||= item;
  if (shown) showItem(shown);
}

function showView() {
  const { readable, windows, combinations, ranges } = currentBoard();
  const defaults = defaultsFor(viewAsked());
  if (readable || windows.length > 0) pin(defaults, ranges?.length === 0);
  const view = { ...viewInURL(), ...defaults, k: viewInURL().k || "10" };
  const query = queryOf(view);
  shown = view;
  useZone(zoneOf(view));
  document.title = [view.board, ...Object.values(view.filters), view.window || view.period, "topk"].filter(Boolean).join(" · ");
  part("search-form").hidden = !readable;
  showControls(view, boards);
  if (changed("when", query, readable, windows)) showWhen(view);
  if (changed("filters", query, combinations)) followFilters(view);
  if (changed("moderation", view.board, readable)) moderation.follow(readable ? view.board : "");
  if (changed("leader", query)) leader = "";
  if (changed("top", query, view.k, readable)) {
    top.clear();
    top.follow(view);
  }
  if (changed("trending", query, view.k, readable, view.trending)) {
    trending.clear();
    trending.follow(view);
  }
  showItem(view);
}

/** @param {View} view */
function showItem(view) {
  const item = currentBoard().readable ? view.item || leader : "";
  itemHistory.mark(view.item !== "");
  if (!changed("item", queryOf(view), item)) return;
  top.card.select(item);
  trending.card.select(item);
  moderation.select(item);
  itemHistory.follow({ ...view, item });
}

/**
 * A public board needs no status. Nor does a precomputed list, so a first view is shown even if the status fails.
 * @param {AbortSignal} signal
 */
async function fetchStatus(signal) {
  try {
    return await call("status", {}, { signal });
  } catch (error) {
    if (asApiError(error).status === 0 || (asApiError(error).transient && shown)) throw error;
    return asApiError(error);
  }
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<number>} Seconds until the next refresh.
 */
async function refreshBoard(signal) {
  const result = await fetchStatus(signal);
  const status = result instanceof Error ? undefined : result;
  boards = status?.boards ?? [];
  showWarnings(status);
  await loadBoard(viewAsked(), boards, signal);
  showView();
  if (result instanceof Error) return result.transient ? EXPECTANT_SECONDS : VISITOR_SECONDS;
  return result.stale || currentBoard().ranges?.length === 0 ? EXPECTANT_SECONDS : BOARD_SECONDS;
}

/** Starts afresh, for another board or another key. */
function start() {
  shown = undefined;
  inputs.clear();
  top.clear();
  trending.clear();
  moderation.follow("");
  itemHistory.follow({ ...viewInURL(), item: "" });
  boardPoller.start((signal) => (shown ? refreshBoard(signal) : patiently(refreshBoard(signal))), (error) => shown || showFailure(error));
}

watchControls();
watchWhen(() => top.shown);
watchSearch(choose);
watchKey(start);
watchView(() => (viewInURL().board === shown?.board ? showView() : start()));
start();
