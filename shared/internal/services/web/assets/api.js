// Calls on the API. Paths are relative, so the page also works behind a prefix.

import { currentKey } from "./key.js";

const TIMEOUT_MS = 30_000;

/** @typedef {{topk: TopList, trending: TrendList, count: ItemCount, counts: CountList, groups: GroupList, extent: Extent, status: Status, blocklist: Blocklist}} Responses */

export class ApiError extends Error {
  /**
   * @param {number} status Zero when no response came.
   * @param {string} message
   * @param {number} [retryAfter] Seconds.
   */
  constructor(status, message, retryAfter = 0) {
    super(message);
    this.status = status;
    this.retryAfter = retryAfter;
  }

  get needsKey() {
    return this.status === 401 || this.status === 403;
  }

  /** Whether a retry may succeed. */
  get transient() {
    return this.status < 400 || this.status >= 500 || this.status === 408 || this.status === 429;
  }
}

/**
 * Lets every other error through: an abort, or a fault in this code.
 * @param {unknown} error
 */
export function asApiError(error) {
  if (error instanceof ApiError) return error;
  throw error;
}

/**
 * @template {keyof Responses} R
 * @param {R} route
 * @param {Record<string, string>} parameters Empty ones are left out.
 * @param {{signal?: AbortSignal, method?: string}} options Once the signal aborts, no response is returned.
 * @returns {Promise<Responses[R] & {maxAge: number}>} maxAge is how many seconds the response stays fresh.
 */
export async function call(route, parameters, options) {
  const { response, text } = await exchange(route, parameters, options);
  const body = parse(text);
  if (!response.ok || !body) throw failure(response, text);
  return { ...body, maxAge: Number(response.headers.get("Cache-Control")?.match(/max-age=(\d+)/)?.[1] ?? 0) };
}

/**
 * @param {keyof Responses} route
 * @param {Record<string, string>} parameters
 */
export async function callForCSV(route, parameters) {
  const { response, text } = await exchange(route, { ...parameters, format: "csv" }, {});
  if (!response.ok || !response.headers.get("Content-Type")?.startsWith("text/csv")) throw failure(response, text);
  return { text, headers: response.headers };
}

/**
 * @param {string} route
 * @param {Record<string, string>} parameters
 * @param {{signal?: AbortSignal, method?: string}} options
 */
async function exchange(route, parameters, { signal, method = "GET" }) {
  const url = `api/v1/${route}?${new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""))}`;
  const headers = new Headers(currentKey() ? { Authorization: `Bearer ${currentKey()}` } : {});
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  try {
    // The ETag leaves out the times, so a revalidated response would show an old span.
    const response = await fetch(url, { method, headers, cache: "no-store", signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    const text = await response.text();
    signal?.throwIfAborted();
    return { response, text };
  } catch {
    signal?.throwIfAborted();
    throw new ApiError(0, "the server does not answer; check that it is running and that you are online");
  }
}

/**
 * @param {Response} response
 * @param {string} text Its body.
 */
function failure(response, text) {
  const message = parse(text)?.error?.message ?? `the server answered ${response.status}, and not as topk does; check any proxy in front of it`;
  return new ApiError(response.status, message, Number(response.headers.get("Retry-After")) || 0);
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text, keepDigits);
  } catch {
    return undefined;
  }
}

/**
 * @param {string} _name
 * @param {unknown} value
 * @param {{source?: string}} [context] Older browsers give none, and round counts past 2^53.
 */
function keepDigits(_name, value, context) {
  const source = context?.source ?? "";
  return typeof value === "number" && !Number.isSafeInteger(value) && /^\d+$/.test(source) ? BigInt(source) : value;
}
