// The search box. It suggests the span's top 1,000 by id and title, and looks up any other text as an id.

import { asApiError, call } from "./api.js";
import { find, make, part } from "./dom.js";
import { titleOf } from "./labels.js";
import { queryOf, viewInURL } from "./view.js";

const field = find("search", HTMLInputElement);

/** @type {Promise<Item[]>} */
let suggested = Promise.resolve([]);

/** @param {(id: string) => void} choose */
export function watchSearch(choose) {
  const search = async () => {
    const text = field.value;
    if (!text) return;
    field.value = "";
    choose(identify(text, await suggested));
  };
  field.addEventListener("focus", () => {
    suggested = suggest();
  });
  part("search-form").addEventListener("submit", (event) => {
    event.preventDefault();
    search();
  });
  field.addEventListener("input", (event) => {
    // Picking a suggestion needs no Enter.
    if (!(event instanceof InputEvent) || event.inputType === "insertReplacementText") search();
  });
}

/** Without suggestions an id can still be looked up, and that lookup reports any error. */
async function suggest() {
  part("search-items").replaceChildren();
  const list = await call("topk", { ...queryOf(viewInURL()), k: "1000", labels: "true" }, {}).catch((error) => void asApiError(error));
  const items = list?.items ?? [];
  part("search-items").replaceChildren(...items.map((item) => make("option", { value: item.item_id }, titleOf(item.label))));
  return items;
}

/**
 * Ids are matched exactly, since two may differ only in case or spaces. Titles are not.
 * @param {string} text
 * @param {Item[]} items
 */
function identify(text, items) {
  const trimmed = text.trim();
  const match = items.find((item) => item.item_id === text)
    ?? items.find((item) => item.item_id === trimmed)
    ?? items.find((item) => trimmed && titleOf(item.label).trim().localeCompare(trimmed, undefined, { sensitivity: "base" }) === 0);
  return match?.item_id ?? text;
}
