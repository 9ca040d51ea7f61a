// The card that shows one item, and its count over time.

import { call } from "./api.js";
import { Chart } from "./chart.js";
import { fill, make, part, write } from "./dom.js";
import { amount, bounds, isExact, number, percent, visible } from "./format.js";
import { outwardLink, showImage, titleOf, webURL } from "./labels.js";
import { explain } from "./notices.js";
import { Poller } from "./poll.js";
import { Series } from "./series.js";
import { tenseOf } from "./span.js";
import { MINUTE, spanOf } from "./time.js";
import { go, queryOf } from "./view.js";

/** @import { View } from "./view.js" */

export class History {
  #chart = new Chart();
  #poller = new Poller();
  /** @type {Element | null} */
  #opener = null;

  constructor() {
    part("history").addEventListener("keydown", (event) => event.key === "Escape" && this.#leave());
    part("history-close").addEventListener("click", () => {
      this.#leave();
      go({ item: "" });
    });
  }

  /** @param {View} view With no item, the card is hidden. */
  follow(view) {
    this.#poller.stop();
    part("history").hidden = !view.item;
    showName(view.item);
    write(part("history-count"), "");
    fill(part("history-problem"));
    this.#chart.show([], 0);
    if (!view.item) return;
    const series = new Series(view);
    this.#poller.start(async (signal) => {
      const list = await call("counts", { ...queryOf(view), item_ids: view.item, labels: "true" }, { signal });
      showName(view.item, list.items[0]?.label);
      write(part("history-count"), describe(list));
      const { columns, step } = await series.fetch(spanOf(list), signal);
      fill(part("history-problem"));
      this.#chart.show(columns, step);
      return step <= MINUTE && tenseOf(view, list) === "live" ? 10 : 30;
    }, (error) => explain(part("history-problem"), "The history cannot be read.", error));
  }

  /** @param {boolean} chosen Whether the reader picked the item. The card then stays on screen until it is closed. */
  mark(chosen) {
    part("history").classList.toggle("chosen", chosen);
    part("history-close").hidden = !chosen;
  }

  /** Takes the reader to the card. Escape goes back. */
  enter() {
    this.#opener = document.activeElement;
    part("history-item").focus({ preventScroll: true });
    part("history").scrollIntoView({ block: "nearest" });
  }

  /** The row that opened the card is gone if its item was blocked. */
  #leave() {
    const ways = [this.#opener, part("top-rows").querySelector(".row[tabindex='0']"), part("top-title")];
    const way = ways.find((element) => element?.isConnected && element !== document.body);
    if (way instanceof HTMLElement) way.focus();
  }
}

/**
 * @param {string} id
 * @param {Label} [label]
 */
function showName(id, label) {
  const title = titleOf(label);
  const url = label?.url ?? "";
  write(part("history-item"), title || visible(id));
  const details = title ? [make("span", { className: "id" }, visible(id))] : [];
  if (webURL(url)) details.push(outwardLink(url, `${url.split("/")[2]?.split("@").at(-1)} ↗`));
  else if (url && url !== id) details.push(make("span", { className: "path" }, visible(url)));
  fill(part("history-label"), ...details);
  part("history-image").hidden = !webURL(label?.image);
  showImage(part("history-image"), label);
}

/** @param {CountList} list Of one item. */
function describe(list) {
  const item = list.items[0];
  const stale = list.stale ? " (stale)" : "";
  if (!item?.approx_count) return `${list.returned === undefined ? "No events" : "Nothing net of returns"} for this id in this span${stale}`;
  const rank = item.rank ? `, rank ${number(item.rank)}` : "";
  if (list.counts === "actors") {
    const range = isExact(item) ? "" : ` (${bounds(item)})`;
    return `${amount(item)} ${item.approx_count > 1 ? "actors" : "actor"}${range} in this span${rank}${stale}`;
  }
  // Returns of other items can leave the total below one item's count.
  const share = item.min_count > 0 && item.min_count <= list.total ? `, ${percent(Number(item.min_count) / Number(list.total))} of the total` : "";
  return `${bounds(item)}${list.returned === undefined ? "" : " net"} in this span${rank}${share}${stale}`;
}
