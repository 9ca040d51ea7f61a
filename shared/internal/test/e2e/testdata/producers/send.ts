// Usage: send.ts URL RETRY_SECONDS SEND_ID < EVENTS. A weight of "NaN" is sent as that number.
import { createInterface } from "node:readline";
import { send } from "./producer.js";

async function* events() {
  for await (const line of createInterface(process.stdin)) {
    const event = JSON.parse(line);
    yield event.weight === "NaN" ? { ...event, weight: NaN } : event;
  }
}

const [url, retrySeconds, sendId] = process.argv.slice(2);
const accepted = await send(events(), {
  url,
  key: process.env.TOPK_KEY,
  board: "views",
  retrySeconds: Number(retrySeconds),
  sendId,
  onRejected: (event, code) => console.log(event.event_id, code),
});
console.log(`accepted ${accepted}`);
