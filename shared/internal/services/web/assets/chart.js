// A column chart of bounds over time. The pointer or the arrow keys read out one column.

import { make, part, sizeBar, stepByKey, write } from "./dom.js";
import { amount, compact, interval, lasting, moment } from "./format.js";

/** @import { Column } from "./series.js" */

const TIME_LABELS = 3;

export class Chart {
  #columns = part("columns");
  /** @type {Column[]} */
  #points = [];
  #step = 0;
  /** The column being read, or -1. */
  #pointed = -1;

  constructor() {
    const columns = this.#columns;
    columns.addEventListener("pointermove", (event) => {
      const box = columns.getBoundingClientRect();
      this.#point(Math.floor(((event.clientX - box.left) / box.width) * this.#points.length));
    });
    columns.addEventListener("keydown", (event) => this.#point(stepByKey(event, this.#pointed, this.#points.length) ?? this.#pointed));
    columns.addEventListener("focus", () => this.#pointed < 0 && this.#point(this.#points.length - 1));
    for (const leave of ["pointerleave", "blur"]) columns.addEventListener(leave, () => this.#point(-1));
  }

  /**
   * @param {Column[]} points
   * @param {number} step Seconds.
   */
  show(points, step) {
    this.#points = points;
    this.#step = step;
    const full = roundUp(Math.max(2, ...points.map((point) => Number(point.approx_count))));
    // The plot keeps its room while it loads, so that the card does not grow off the screen.
    part("plot").classList.toggle("blank", points.length === 0);
    write(part("plot-high"), compact(full));
    write(part("plot-half"), compact(full / 2));
    this.#columns.replaceChildren(...points.map((point) => column(point, full)));
    part("plot-times").replaceChildren(...spread(points).map((point) => make("span", {}, moment(point.from, step))));
    this.#point(this.#pointed);
  }

  /** @param {number} place */
  #point(place) {
    const point = this.#points[place];
    this.#pointed = point ? place : -1;
    [...this.#columns.children].forEach((child, i) => child.classList.toggle("pointed", i === place));
    const text = point ? `${interval(point)}: ${amount(point)}` : this.#overview();
    write(part("readout"), text);
    this.#columns.ariaValueMax = String(this.#points.length - 1);
    this.#columns.ariaValueNow = String(Math.max(0, this.#pointed));
    this.#columns.ariaValueText = text;
  }

  #overview() {
    if (this.#points.length === 0) return "";
    const peak = this.#points.reduce((best, point) => (height(point) > height(best) ? point : best));
    const gaps = this.#points.some((point) => point.afterGap) ? " A dashed line skips time with no events." : "";
    const unit = `Each column is ${lasting(this.#step)}.${gaps}`;
    return peak.approx_count > 0 ? `The peak is ${amount(peak)} (${interval(peak)}). ${unit}` : unit;
  }
}

/** @param {Column} point */
const height = (point) => point.estimate ?? point.approx_count;

/**
 * @param {Column} point
 * @param {number} full
 */
function column(point, full) {
  const element = make("div", { className: point.afterGap ? "column after-gap" : "column" });
  sizeBar(element, point, full);
  return element;
}

/**
 * The next round number whose half is round too.
 * @param {number} n
 */
function roundUp(n) {
  const unit = 10 ** Math.floor(Math.log10(n));
  return unit * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((m) => m * unit >= n && (m * unit) % 2 === 0) ?? 10);
}

/**
 * Evenly spaced points to label, from the first to the last.
 * @param {Column[]} points
 */
function spread(points) {
  const labels = Math.min(TIME_LABELS, points.length);
  return Array.from({ length: labels }, (_, i) => points[Math.round((i * (points.length - 1)) / Math.max(1, labels - 1))] ?? []).flat();
}
