// Blocking and unblocking, and the card that lists a board's blocked items.

import { ApiError, asApiError, call } from "./api.js";
import { fill, keepFocus, make, part, write } from "./dom.js";
import { moment, visible } from "./format.js";
import { explain, paragraph } from "./notices.js";
import { Poller } from "./poll.js";
import { seconds } from "./time.js";

const REFRESH_SECONDS = 30;
/** The API's own advice names only the scope that is missing, and a key with just that one could not show the page. */
const SCOPE_ADVICE = "this key may not moderate the board; make one with topk keys create NAME --scope read,moderate";

export class Moderation {
  #poller = new Poller();
  #board = "";
  #item = "";
  /** @type {Blocklist["items"]} */
  #blocked = [];
  #busy = false;
  #changed;

  /** @param {() => void} changed Called when this page has changed the blocklist. */
  constructor(changed) {
    this.#changed = changed;
    part("block").addEventListener("click", (event) => this.#set(event, this.#item, !this.#has(this.#item)));
    // Holding Enter down would click again and again.
    for (const id of ["block", "blocked"]) part(id).addEventListener("keydown", (event) => event.repeat && event.key === "Enter" && event.preventDefault());
  }

  /** @param {string} board Empty if the caller is only its visitor. */
  follow(board) {
    this.#board = board;
    this.#poller.stop();
    this.#show([]);
    if (board) this.#poll();
  }

  /** @param {string} item The one that the Block button acts on. */
  select(item) {
    this.#item = item;
    fill(part("block-result"));
    this.#show(this.#blocked);
  }

  /** A reader who may not moderate sees no card, and learns why on trying to block. */
  #poll() {
    this.#poller.start(async (signal) => {
      this.#show((await call("blocklist", { board: this.#board }, { signal })).items);
      return REFRESH_SECONDS;
    }, (error) => error.transient || this.#show([]));
  }

  /** @param {string} id */
  #has(id) {
    return this.#blocked.some((item) => item.item_id === id);
  }

  /**
   * The second click of a double click is ignored: by then the button may undo the first, or belong to the next row.
   * @param {MouseEvent} click
   * @param {string} id
   * @param {boolean} blocked
   */
  async #set(click, id, blocked) {
    if (click.detail > 1 || this.#busy) return;
    const board = this.#board;
    const result = part(click.target === part("block") ? "block-result" : "unblock-result");
    this.#busy = true;
    try {
      const { items } = await call("blocklist", { board, item_id: id }, { method: blocked ? "PUT" : "DELETE" });
      if (board !== this.#board) return;
      this.#show([...this.#blocked.filter((item) => item.item_id !== id), ...items]);
      report(result, id, blocked);
      this.#poll();
      this.#changed();
    } catch (thrown) {
      const error = asApiError(thrown);
      explain(result, blocked ? "The item was not blocked." : "The item was not unblocked.", error.status === 403 ? new ApiError(403, SCOPE_ADVICE) : error, false);
    } finally {
      this.#busy = false;
    }
  }

  /** @param {Blocklist["items"]} items */
  #show(items) {
    this.#blocked = items;
    write(part("block"), this.#has(this.#item) ? "Unblock" : "Block");
    keepFocus(part("blocked"), () => {
      fill(part("blocked-rows"), ...items.map((item) => this.#row(item)));
      part("blocked").hidden = items.length === 0;
    }, () => part("blocked-rows").querySelector("button") ?? part(this.#item ? "block" : "top-title"));
  }

  /** @param {Blocklist["items"][number]} item */
  #row({ item_id: id, blocked_at: since }) {
    /** @param {MouseEvent} event */
    const onclick = (event) => this.#set(event, id, false);
    const button = make("button", { type: "button", value: id, ariaLabel: `Unblock ${visible(id)}`, onclick }, "Unblock");
    return make("li", {}, make("span", { className: "id" }, visible(id)), make("span", { className: "note" }, moment(seconds(since))), button);
  }
}

/**
 * @param {HTMLElement} box
 * @param {string} id
 * @param {boolean} blocked
 */
function report(box, id, blocked) {
  fill(part("block-result"));
  fill(part("unblock-result"));
  // The card of blocked items goes with its last row.
  const shown = part("blocked").hidden ? part("block-result") : box;
  Object.assign(shown.dataset, { tone: "info", transient: "false" });
  fill(shown, blocked ? paragraph("Blocked.", `${visible(id)} is hidden from every list of this board.`) : paragraph("Unblocked.", `${visible(id)} can be listed again.`));
}
