// Prints a board's top items and breakouts: tsx reader.ts [BOARD]. `npm run types` generates topk-api.ts.
import createClient from "openapi-fetch";
import type { paths } from "./topk-api.js";

const topk = createClient<paths>({
  baseUrl: process.env.TOPK_URL ?? "http://127.0.0.1:8080",
  headers: { "X-Api-Key": process.env.TOPK_KEY ?? "" },
});
const query = { board: process.argv[2], window: "1h", k: 10 };

const top = dataOf(await topk.GET("/api/v1/topk", { params: { query } }));
console.log(`Top of ${top.total}${top.stale ? " (stale)" : ""}`);
for (const item of top.items) {
  // Ids come from producers, so they are quoted for the terminal.
  console.log(`${item.rank}. ${JSON.stringify(item.item_id)} ${item.min_count} to ${item.approx_count}`);
}

const rising = dataOf(await topk.GET("/api/v1/trending", { params: { query: { ...query, method: "breakout" } } }));
console.log(`Breakouts: ${rising.items.length}`);
for (const item of rising.items) {
  console.log(`${item.rank}. ${JSON.stringify(item.item_id)} ${item.min_count}, expected ${item.baseline_count}`);
}

function dataOf<T>({ data, error, response }: { data?: T; error?: unknown; response: Response }): T {
  if (data === undefined) throw new Error(`HTTP ${response.status}: ${JSON.stringify(error)}`);
  return data;
}
