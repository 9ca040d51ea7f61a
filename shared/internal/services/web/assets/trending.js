// The trending list of a view, kept up to date, and the words that go with each method.

import { call } from "./api.js";
import { currentBoard } from "./board.js";
import { Card, advice, countFigure, countHeading, pause } from "./card.js";
import { part, write } from "./dom.js";
import { brief, compact, moment, number, sentence } from "./format.js";
import { Poller } from "./poll.js";
import { hasEnd, isEndless, isRange } from "./span.js";
import { DAY, now, rfc3339, seconds } from "./time.js";
import { go, queryOf, viewInURL } from "./view.js";

/**
 * @import { Figure } from "./ranking.js"
 * @import { View } from "./view.js"
 */

/**
 * @typedef {"breakouts" | "risers" | "decay" | "precomputed" | "none"} Source
 * @typedef {object} Wording
 * @property {string} title
 * @property {string} about
 * @property {string} note
 * @property {string[]} headings Those after the count's.
 * @property {(item: TrendItem) => Figure[]} figures
 * @property {[title: string, text: string]} ifEmpty
 */

/** All time has no span before it to compare with, so it trends by decay. */
const ALL_TIME_HALF_LIFE = "24h";
const MAX_K = 1000;

export class Trending {
  #poller = new Poller();

  /** @param {(id: string) => void} choose Called when the reader picks an item. */
  constructor(choose) {
    this.card = new Card("trending", choose);
    part("risers").addEventListener("click", () => go({ trending: viewInURL().trending === "risers" ? "" : "risers" }));
  }

  clear() {
    this.#poller.stop();
    write(part("trending-title"), "Trending");
    this.card.show({});
  }

  refresh() {
    this.#poller.restart();
  }

  /** @param {View} view */
  follow(view) {
    const source = sourceOf(view);
    part("trending").hidden = source === "none";
    part("trending").dataset.source = source;
    part("risers").hidden = source !== "breakouts" && source !== "risers";
    write(part("risers"), source === "risers" ? "Back to breakouts" : "Nearest risers");
    if (source === "none") return;
    /** @type {TrendList | undefined} */
    let shown;
    this.#poller.start(async (signal) => {
      const query = queryFor(view, source);
      const list = await (source === "risers" ? fetchRisers(query, signal) : call("trending", query, { signal }));
      shown = list;
      this.#show(list, wordingOf(list, view, source), source === "risers" ? undefined : query);
      return pause(view, list);
    }, (error) => {
      const cause = error.status === 401 ? "This list needs an API key." : sentence(error.message);
      if (shown) write(part("trending-note"), `Not updated since ${moment(seconds(shown.generated), 1)}. ${cause}`);
      else this.card.show({ ifEmpty: advice("No trending list", cause) });
    });
  }

  /**
   * @param {TrendList} list
   * @param {Wording} wording
   * @param {Record<string, string>} [query]
   */
  #show(list, { title, about, note, headings, figures, ifEmpty }, query) {
    write(part("trending-title"), title);
    const lines = list.items.map((item) => ({ item, figures: [countFigure(item), ...figures(item)] }));
    const table = { headings: [countHeading(list), ...headings], lines };
    this.card.show({ table, about, note: list.stale ? "This is the last good list." : lines.length > 0 ? note : "", ifEmpty: advice(...ifEmpty), query });
  }
}

/**
 * A visitor gets only the list that the board precomputes, and all time has none.
 * @param {View} view
 * @returns {Source}
 */
function sourceOf(view) {
  if (!currentBoard().readable) return isEndless(view) ? "none" : "precomputed";
  if (isEndless(view)) return "decay";
  return view.trending === "risers" ? "risers" : "breakouts";
}

/**
 * @param {View} view
 * @param {Source} source
 * @returns {Record<string, string>}
 */
function queryFor(view, source) {
  const query = { ...queryOf(view), k: view.k, labels: "true" };
  if (source === "precomputed") return query;
  if (source !== "decay") return { ...query, method: "breakout" };
  // Old events would all have decayed to nothing by now.
  const newest = currentBoard().ranges?.at(-1)?.to ?? Infinity;
  const ending = !hasEnd(view) && !isRange(view) && newest < now() - DAY ? { at: rfc3339(newest) } : undefined;
  return { ...query, ...ending, method: "decay", half_life: ALL_TIME_HALF_LIFE };
}

/**
 * The looser test lists the breakouts too, and those must not be labelled as not significant.
 * @param {Record<string, string>} query For the breakouts.
 * @param {AbortSignal} signal
 */
async function fetchRisers(query, signal) {
  const significant = await call("trending", { ...query, labels: "", k: String(MAX_K) }, { signal });
  const breakouts = new Set(significant.items.map((item) => item.item_id));
  const k = Number(query.k);
  const list = await call("trending", { ...query, min_score: "0", min_lift: "1", k: String(Math.min(MAX_K, k + breakouts.size)) }, { signal });
  const risers = list.items.filter((item) => !breakouts.has(item.item_id)).slice(0, k);
  return { ...list, items: risers.map((item, i) => ({ ...item, rank: i + 1 })) };
}

/**
 * @param {TrendList} list
 * @param {View} view
 * @param {Source} source
 * @returns {Wording}
 */
function wordingOf(list, view, source) {
  if (list.method === "decay") return decayWording(list);
  if (list.method === "ratio") return ratioWording(list, view);
  const wording = source === "risers" ? risersWording() : breakoutWording(list);
  if (list.total > 0 && !list.baseline_complete) {
    wording.ifEmpty = ["Too early to tell", "A breakout needs earlier events to compare with, and there is too little history for this span. Try a shorter one."];
    wording.note += " History is still short, so expected counts are rough.";
  }
  return wording;
}

/**
 * @param {Count} n
 * @returns {Figure}
 */
const baselineFigure = (n) => ({ kind: "aside", text: brief(n), meaning: number(n) });

/**
 * @param {string} tone
 * @returns {Pick<Wording, "headings" | "figures">}
 */
const breakoutColumns = (tone) => ({
  headings: ["Expected", "Lift", "Score"],
  figures: (item) => [
    baselineFigure(item.baseline_count),
    { kind: "tag", tone, text: `${compact(item.lift ?? 0)}×` },
    { kind: "aside", tone: "significance", text: compact(item.score), meaning: `${compact(item.score)} standard deviations above expected` },
  ],
});

/**
 * @param {TrendList} list
 * @returns {Wording}
 */
function breakoutWording(list) {
  return {
    title: "Breakouts",
    about: "Rising by more than chance",
    note: "Expected is what earlier traffic predicts, and lift is the smoothed ratio to it. Score is the significance, in standard deviations.",
    ...breakoutColumns("score"),
    ifEmpty: ["Nothing is breaking out", list.total > 0 ? "No item is far above its expected count. This is normal." : "This span has no events."],
  };
}

/** @returns {Wording} */
function risersWording() {
  return {
    title: "Nearest risers",
    about: "Not significant",
    note: "These are above their expected count, but by too little to be breakouts.",
    ...breakoutColumns(""),
    ifEmpty: ["No risers", "Breakouts aside, no item has passed both the board's floor and its expected count."],
  };
}

/**
 * @param {TrendList} list
 * @param {View} view
 * @returns {Wording}
 */
function ratioWording(list, view) {
  return {
    title: "Trending",
    about: `Growth over the ${view.window} before`,
    note: list.baseline_complete ? "Every rise is listed, including those due to chance." : "The board has no history at the start of its baseline, so scores run high.",
    headings: ["Before", "Growth"],
    figures: (item) => [baselineFigure(item.baseline_count), { kind: "tag", tone: "score", text: `${compact(item.score)}×` }],
    ifEmpty: ["Nothing is rising", "Items show here once they pass the board's floor and outgrow the span before. Try another window."],
  };
}

/**
 * @param {TrendList} list
 * @returns {Wording}
 */
function decayWording(list) {
  const end = seconds(list.to);
  return {
    title: "Hot",
    about: end < now() - DAY ? `As of ${moment(end)}` : "Recent events weigh most",
    note: `Ordered by score: the count, with each event's weight halved for every ${ALL_TIME_HALF_LIFE} of its age.`,
    headings: ["Score"],
    figures: (item) => [{ kind: "tag", tone: "score", text: compact(item.score), meaning: number(item.score) }],
    ifEmpty: ["Nothing is hot", "Items show here once they pass the board's floor."],
  };
}
