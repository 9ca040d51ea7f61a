// The controls that choose the board and the number of rows.

import { currentBoard, openingWindow } from "./board.js";
import { find, offer, part, write } from "./dom.js";
import { go, viewInURL } from "./view.js";

/** @import { View } from "./view.js" */

const ROWS = ["10", "25", "50", "100", "250", "500", "1000"];

const boardList = find("board", HTMLSelectElement);
const boardName = find("board-name", HTMLInputElement);
const rows = find("k", HTMLSelectElement);

export function watchControls() {
  for (const field of [boardList, boardName]) field.addEventListener("change", () => chooseBoard(field.value.trim()));
  rows.addEventListener("change", () => go({ k: rows.value }));
}

/**
 * A span that the reader chose is kept. Otherwise the board opens on its own events.
 * @param {string} board
 */
function chooseBoard(board) {
  const { window, at } = viewInURL();
  go({ board, filters: {}, item: "", window: window === openingWindow() && !at ? "" : window });
}

/**
 * @param {View} view
 * @param {Status["boards"]} boards Empty when the caller may not list them. The name is then typed, unless it is a public board's.
 */
export function showControls(view, boards) {
  const isPublic = currentBoard().windows.length > 0;
  offer(boardList, boards.map((b) => b.name), view.board);
  boardList.hidden = boards.length === 0;
  boardName.hidden = boards.length > 0 || isPublic;
  if (document.activeElement !== boardName) boardName.value = view.board;
  part("board-title").hidden = boards.length > 0 || !isPublic;
  write(part("board-title"), view.board);
  offer(rows, ROWS, view.k);
}
