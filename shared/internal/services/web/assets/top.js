// The top list of a view, kept up to date. Its responses also give the page its state and its summary.

import { call } from "./api.js";
import { Card, advice, countFigure, countHeading, pause } from "./card.js";
import { showAge, whyEmpty } from "./empty.js";
import { bounds, brief, isExact, number, probability } from "./format.js";
import { Moves, isComparable } from "./moves.js";
import { patiently, showFailure, showFreshness, showLoading } from "./notices.js";
import { Poller } from "./poll.js";
import { showSummary } from "./summary.js";
import { queryOf } from "./view.js";

/**
 * @import { Figure, Table } from "./ranking.js"
 * @import { View } from "./view.js"
 */

export class Top {
  #poller = new Poller();
  #led;
  /** @type {TopList | undefined} The response on the page. */
  shown;

  /**
   * @param {(id: string) => void} choose Called when the reader picks an item.
   * @param {(id: string) => void} led Called with the leader of each list.
   */
  constructor(choose, led) {
    this.card = new Card("top", choose);
    this.#led = led;
  }

  /** Removes the last view's figures, which must never show under another view's name. */
  clear() {
    this.#poller.stop();
    this.shown = undefined;
    showLoading();
    showSummary();
    showAge();
    this.card.show({});
  }

  refresh() {
    this.#poller.restart();
  }

  /** @param {View} view */
  follow(view) {
    const moves = new Moves(view, () => draw());
    const query = { ...queryOf(view), k: view.k, labels: "true" };
    const draw = () => {
      const list = this.shown;
      if (!list) return;
      const csv = { ...query, compare: isComparable(view) ? "previous" : "" };
      if (list.items.length === 0) this.card.show({ ifEmpty: whyEmpty(list, view) });
      else this.card.show({ table: tabulate(list, moves), about: moves.about, note: explainCounts(list), query: csv });
    };
    this.#poller.start(async (signal) => {
      const list = await patiently(call("topk", query, { signal }), this.shown);
      this.shown = list;
      showFreshness(list, view);
      showSummary(list, view);
      showAge(list, view);
      moves.refresh(list, signal);
      draw();
      if (list.items[0]) this.#led(list.items[0].item_id);
      return pause(view, list);
    }, (error) => {
      showFailure(error, this.shown);
      if (!this.shown) this.card.show({ ifEmpty: advice("No top list", "The notice above says why.") });
    });
  }
}

/**
 * @param {TopList} list
 * @param {Moves} moves
 * @returns {Table}
 */
function tabulate(list, moves) {
  const doubts = list.items.map((item) => doubt(item, list));
  const doubted = doubts.some((figure) => figure.text);
  return {
    headings: [...(doubted ? [list.confidence ? "Between" : ""] : []), countHeading(list), ...moves.headings],
    lines: list.items.map((item, i) => ({ item, figures: [...(doubted ? doubts.slice(i, i + 1) : []), countFigure(item), ...moves.figures(item)] })),
  };
}

/**
 * @param {TopItem} item
 * @param {TopList} list
 * @returns {Figure}
 */
function doubt(item, list) {
  if (list.confidence) return { kind: "aside", tone: "doubt", text: isExact(item) ? "" : bounds(item, brief), meaning: bounds(item) };
  return { kind: "aside", tone: "doubt", text: item.guaranteed ? "" : "unsure", meaning: item.guaranteed ? "" : "an unlisted item could have more" };
}

/** @param {TopList} list */
function explainCounts(list) {
  const certainty = list.confidence ? `With ${probability(list.confidence)} confidence, each` : "Each";
  return [
    list.counts === "actors" && "Each count is of different actors: one who comes back counts once.",
    list.returned !== undefined && "Counts are net of returns, and an item with nothing left is not listed.",
    list.confidence && "≈ marks an estimate.",
    !list.items.every(isExact) && `${certainty} true count lies in the pale end of its bar.`,
    list.unlisted_max > 0 ? `No item left out has more than ${number(list.unlisted_max)}.` : "No item is left out, blocked ones aside.",
    list.truncated && "The list ran out of candidates.",
  ].filter(Boolean).join(" ");
}
