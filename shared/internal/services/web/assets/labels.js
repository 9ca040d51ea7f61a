// An item's title, link and image. A path belongs to the site that is counted, not to this one, so it is never requested or linked.

import { make } from "./dom.js";
import { isBlank } from "./format.js";

/**
 * Empty if there is none to see.
 * @param {Label} [label]
 */
export const titleOf = (label) => (isBlank(label?.title ?? "") ? "" : (label?.title ?? ""));

/**
 * Empty for anything but an http or https URL.
 * @param {string} [url]
 */
export const webURL = (url = "") => (/^https?:\/\//i.test(url) ? url : "");

/**
 * @param {string} url
 * @param {string} text
 */
export const outwardLink = (url, text) => make("a", { className: "outward", href: url, title: url, target: "_blank", rel: "noreferrer" }, text);

/**
 * An image that fails to load leaves the box blank, and is not requested again.
 * @param {HTMLElement} box
 * @param {Label} [label]
 */
export function showImage(box, label) {
  const src = webURL(label?.image);
  if (box.dataset.src === src) return;
  box.dataset.src = src;
  box.replaceChildren();
  if (!src) return;
  const image = make("img", { alt: "", loading: "lazy", src, onerror: () => image.remove() });
  box.append(image);
}
