// Saying what is wrong, and what to do about it.

import { currentBoard } from "./board.js";
import { fill, make, part, write } from "./dom.js";
import { interval, lasting, moment, number, sentence } from "./format.js";
import { askForKey, currentKey } from "./key.js";
import { retryAll } from "./poll.js";
import { isRounded, kindOf, tenseOf, zoneOf } from "./span.js";
import { DAY, seconds, spanOf } from "./time.js";
import { go, linkTo } from "./view.js";

/**
 * @import { ApiError } from "./api.js"
 * @import { View } from "./view.js"
 */

const PATIENCE_MS = 3000;
const STATES = { loading: "Loading", live: "Live", past: "Past", future: "Future", stale: "Stale", waiting: "Waiting", offline: "Offline", key: "Key needed", error: "Error" };

/** Whether the last top list failed in a way that passes. */
let interrupted = false;

/**
 * @param {string} title
 * @param {string} text
 */
export const paragraph = (title, text) => make("p", {}, make("strong", {}, title), " ", text);

/**
 * A link to another view, which opens without a reload.
 * @param {string} text
 * @param {Partial<View>} change
 */
export function viewLink(text, change) {
  /** @param {MouseEvent} event */
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(change);
    part("top-title").focus({ preventScroll: true });
  };
  return make("a", { className: "button", href: linkTo(change), onclick }, text);
}

/**
 * @param {keyof typeof STATES} state
 * @param {HTMLElement[]} notice
 */
function setState(state, ...notice) {
  part("state").dataset.state = state;
  write(part("state"), STATES[state]);
  part("problem").dataset.tone = state === "offline" || state === "error" ? "bad" : "warn";
  fill(part("problem"), ...notice);
}

export function showLoading() {
  setState("loading");
}

/** @param {Answer} [shown] */
const notUpdated = (shown) => (shown ? `Not updated since ${moment(seconds(shown.generated), 1)}.` : "The lists cannot be shown.");

const retryButton = () => make("button", { type: "button", onclick: retryAll }, "Retry");

/**
 * Takes back the claim to be live if a request is slow, long before it times out.
 * @template T
 * @param {Promise<T>} request
 * @param {Answer} [shown] The response that is still on the page.
 */
export function patiently(request, shown) {
  const timer = setTimeout(() => {
    if (!interrupted) setState("waiting", paragraph(shown ? notUpdated(shown) : "Nothing to show yet.", "The server is slow to answer."), retryButton());
  }, PATIENCE_MS);
  return request.finally(() => clearTimeout(timer));
}

/**
 * @param {Answer} response
 * @param {View} view
 */
function caveats(response, view) {
  const notices = isRounded(view, response) ? rounding(response, view) : [];
  if (response.changed_at) {
    notices.push(paragraph(`The settings changed what this counts at ${moment(seconds(response.changed_at))}.`, "Earlier events follow the old settings, or are left out."));
  }
  return notices;
}

/**
 * @param {Answer} response
 * @param {View} view
 * @returns {HTMLElement[]}
 */
function rounding(response, view) {
  const span = spanOf(response);
  const byDay = span.from % DAY === 0 && span.to % DAY === 0;
  const asked = kindOf(view) === "window" ? view.window : kindOf(view);
  const counted = response.from ? `${lasting(span.to - span.from)}, ${interval(span)}` : `all time to ${moment(span.to)}`;
  const text = paragraph(`This counts ${counted}, not the exact ${asked === "all" ? "span" : asked} that you asked for.`,
    `Counts this old are kept ${byDay ? "by the UTC day" : "in larger buckets"}, so the span was rounded. topk exact counts any span.`);
  const utcFits = byDay && zoneOf(view) !== "UTC" && !["window", "hour"].includes(kindOf(view));
  return utcFits ? [text, viewLink("Use UTC", { tz: "UTC" })] : [text];
}

/**
 * @param {Answer} response
 * @param {View} view
 */
export function showFreshness(response, view) {
  if (response.stale) {
    const cure = currentBoard().readable ? "; if it does not, run topk doctor" : "";
    const text = paragraph(`These are the last good counts, up to ${moment(Math.min(seconds(response.to), seconds(response.generated)))}.`,
      `Part of the pipeline is behind or down. The page catches up by itself${cure}.`);
    setState("stale", text, ...caveats(response, view));
  } else {
    setState(tenseOf(view, response), ...caveats(response, view));
  }
  if (!interrupted) return;
  // The other parts of the page failed too, and their errors are now out of date.
  interrupted = false;
  for (const box of document.querySelectorAll(".notice[data-transient=true]")) if (box instanceof HTMLElement && box !== part("problem")) fill(box);
  setTimeout(retryAll);
}

/**
 * @param {ApiError} error
 * @param {Answer} [shown] The response that is still on the page.
 */
export function showFailure(error, shown) {
  interrupted = error.transient;
  const { readable, name, windows } = currentBoard();
  const isVisitor = !readable && windows.length > 0;
  const reset = make("a", { className: "button", href: isVisitor ? `?${new URLSearchParams({ board: name, window: windows[0] ?? "" })}` : "./" }, isVisitor ? "Show the public list" : "Reset the view");
  const ways = error.needsKey ? (isVisitor ? [reset] : []) : [retryButton(), ...(error.transient ? [] : [reset])];
  setState(error.needsKey ? "key" : error.status === 0 ? "offline" : "error", ...explanation(notUpdated(shown), error, error.transient), ...ways);
  if (error.status === 401 && (currentKey() || !isVisitor)) askForKey(currentKey() ? sentence(error.message) : "This view needs a key with the scope read.");
}

/**
 * @param {HTMLElement} box
 * @param {string} title
 * @param {ApiError} error
 * @param {boolean} [retrying]
 */
export function explain(box, title, error, retrying = error.transient) {
  box.dataset.tone = error.needsKey ? "warn" : "bad";
  box.dataset.transient = String(error.transient);
  fill(box, ...explanation(title, error, retrying));
}

/**
 * @param {string} title
 * @param {ApiError} error
 * @param {boolean} retrying
 */
function explanation(title, error, retrying) {
  const cause = error.status === 401 && !currentKey() ? "This needs an API key." : sentence(error.message);
  const text = paragraph(title, retrying ? `${cause} The page keeps trying.` : cause);
  const button = make("button", { type: "button", onclick: () => askForKey() }, currentKey() ? "Use another key" : "Enter key");
  return error.needsKey ? [text, button] : [text];
}

/** @param {Status} [status] */
export function showWarnings(status) {
  const notices = (status?.warnings ?? []).map((warning) => paragraph("Needs an operator.", sentence(warning)));
  const rejected = causes(status?.rejections);
  if (rejected) notices.push(paragraph("Events were rejected in the last hour:", `${rejected}. The response to each post says which and why.`));
  const failed = causes(status?.refused_requests);
  if (failed) notices.push(paragraph("Whole posts failed in the last hour:", `${failed}. None of their events were counted.`));
  fill(part("warnings"), ...notices);
}

/** @param {Record<string, Count> | null} [counts] By error code. */
function causes(counts) {
  return Object.entries(counts ?? {}).map(([code, n]) => `${number(n)} ${code}`).join(", ");
}
