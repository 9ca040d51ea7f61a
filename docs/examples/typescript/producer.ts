// Sends events to topk in batches, with idempotent retries. Needs only Node 20.
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";

export interface TopkEvent {
  item_id: string;
  timestamp?: string | number;
  weight?: number;
  board?: string;
  group?: string;
  event_id?: string;
  actor?: string;
  dimensions?: Record<string, string | string[]>;
}

export interface SendOptions {
  url: string;
  key?: string;
  board?: string;
  onRejected: (event: TopkEvent, code: string, message: string) => void;
  /** After a SendError or a crash, the same events with the same sendId count once, for an hour from the first call. */
  sendId?: string;
  /** For each batch. Keep it well under the hour that an idempotency key lasts. */
  retrySeconds?: number;
}

/** A batch failed. Earlier batches were counted, and this one may have been. */
export class SendError extends Error {}

type Events = Iterable<TopkEvent> | AsyncIterable<TopkEvent>;
type Receipt = { accepted: number; errors: { index: number; code: string; message: string }[] };

const MAX_EVENTS = 1000;
// The API takes 4 MB, but a server that refuses a larger body than this may hang up before its response is read.
const MAX_BYTES = 250_000;

/** Returns how many events were accepted. */
export async function send(events: Events, options: SendOptions): Promise<number> {
  if (!/^https?:\/\//.test(options.url)) throw new TypeError(`the URL must start with http:// or https://, but is '${options.url}'`);
  const prefix = encodeURIComponent(options.sendId || randomUUID());
  let accepted = 0;
  let number = 0;
  for await (const batch of batches(events, options.onRejected)) {
    const receipt = await post(`[${batch.map(({ text }) => text).join(",")}]`, `${prefix}-${number++}`, options);
    accepted += receipt.accepted;
    for (const { index, code, message } of receipt.errors) options.onRejected(batch[index]!.event, code, message);
  }
  return accepted;
}

async function post(body: string, idempotencyKey: string, options: SendOptions): Promise<Receipt> {
  const { key = "", board = "default", retrySeconds = 120 } = options;
  const query = new URLSearchParams({ board, max_errors: String(MAX_EVENTS) });
  const url = new URL(`${options.url.replace(/\/+$/, "")}/api/v1/events?${query}`);
  const headers = new Headers({ "Content-Type": "application/json", "Idempotency-Key": idempotencyKey, "X-Api-Key": key });
  // Keys expire by the wall clock, which also runs while this machine sleeps.
  const deadline = Date.now() + retrySeconds * 1000;
  for (let backoff = 100; ; backoff = Math.min(2 * backoff, 10_000)) {
    let pause = (backoff * (1 + Math.random())) / 2;
    let failure: string;
    try {
      const response = await fetch(url, { method: "POST", headers, body, redirect: "manual", signal: AbortSignal.timeout(40_000) });
      const { status } = response;
      const text = await response.text();
      if (status === 202 || (status === 400 && text.includes('"all_rejected"'))) return JSON.parse(text) as Receipt;
      failure = `HTTP ${status}: ${text.slice(0, 500).trim()}`;
      if (status !== 408 && status !== 429 && (status < 500 || status === 501)) throw new SendError(failure);
      pause += 1000 * (Number(response.headers.get("Retry-After")) || 0);
    } catch (error) {
      if (error instanceof SendError) throw error;
      failure = String((error as Error).cause ?? error);
      if (failure.includes("certificate")) throw new SendError(failure, { cause: error });
    }
    if (Date.now() + pause < deadline) {
      console.warn(`topk: retrying in ${(pause / 1000).toFixed(1)} s after ${failure}`);
      await sleep(pause);
      if (Date.now() < deadline) continue;
    }
    throw new SendError(`out of time to retry after ${failure}`);
  }
}

type Batch = { event: TopkEvent; text: string }[];

async function* batches(events: Events, onRejected: SendOptions["onRejected"]): AsyncGenerator<Batch> {
  let batch: Batch = [];
  let size = 0;
  for await (const event of events) {
    let text: string;
    try {
      text = JSON.stringify(event, finiteOnly);
      if (Buffer.byteLength(text) > MAX_BYTES) throw new RangeError(`the event is over ${MAX_BYTES} bytes`);
    } catch (error) {
      onRejected(event, "invalid_event", (error as Error).message);
      continue;
    }
    const bytes = Buffer.byteLength(text);
    if (batch.length > 0 && (batch.length === MAX_EVENTS || size + bytes > MAX_BYTES)) {
      yield batch;
      batch = [];
      size = 0;
    }
    batch.push({ event, text });
    size += bytes + 1;
  }
  if (batch.length > 0) yield batch;
}

// JSON.stringify writes NaN as null, which would count as the field's default.
function finiteOnly(name: string, value: unknown): unknown {
  if (typeof value === "number" && !Number.isFinite(value)) throw new RangeError(`${name} is ${value}`);
  return value;
}
