// Polling, with backoff.

import { asApiError } from "./api.js";

/** @import { ApiError } from "./api.js" */

/** Short, so that a screen recovers soon after its server. It is still longer than the wait between live requests. */
const LONGEST_BACKOFF = 5;

const alarm = new EventTarget();

/** Runs every task now, including those that had given up. */
export function retryAll() {
  alarm.dispatchEvent(new Event("retry"));
}

/** Repeats one task at a time. A hidden tab asks nothing. */
export class Poller {
  #running = new AbortController();
  /** @type {(() => void) | undefined} */
  #again;

  /**
   * Replaces the task. A transient failure is retried with backoff; any other waits for retryAll.
   * @param {(signal: AbortSignal) => Promise<number>} task Returns the seconds until its next run.
   * @param {(error: ApiError) => void} failed
   */
  start(task, failed) {
    this.stop();
    const { signal } = this.#running;
    this.#again = () => this.start(task, failed);
    alarm.addEventListener("retry", this.#again, { signal });
    repeat(task, failed, signal).catch((error) => {
      if (!signal.aborted) throw error;
    });
  }

  /** Runs the task now, if there is one. */
  restart() {
    this.#again?.();
  }

  stop() {
    this.#again = undefined;
    this.#running.abort();
    this.#running = new AbortController();
  }
}

/**
 * @param {(signal: AbortSignal) => Promise<number>} task
 * @param {(error: ApiError) => void} failed
 * @param {AbortSignal} signal
 */
async function repeat(task, failed, signal) {
  let failures = 0;
  while (!signal.aborted) {
    let wait;
    try {
      wait = await task(signal);
      failures = 0;
    } catch (thrown) {
      const error = asApiError(thrown);
      failed(error);
      if (!error.transient) return;
      wait = Math.max(error.retryAfter, Math.min(2 ** failures++, LONGEST_BACKOFF));
    }
    await new Promise((wake) => setTimeout(wake, wait * 1000));
    while (document.hidden) await new Promise((wake) => document.addEventListener("visibilitychange", wake, { once: true }));
  }
}
