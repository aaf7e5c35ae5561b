import { h } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";

/** @import {Child} from "../ui/dom.js" */

/**
 * A `details` element whose body is built when it first opens.
 * @param {string} className Its class. @param {Child[]} summary @param {() => Child | Child[]} build
 * @param {boolean} [open]
 */
export function createDisclosure(className, summary, build, open = false) {
  const summaryElement = h("summary", {}, summary, createIcon("chevron-right"));
  const details = h("details", { class: `fold ${className}`, open }, summaryElement);
  const appendBody = () => details.append(h("div", { class: "fold-body" }, build()));
  if (open) appendBody();
  else details.addEventListener("toggle", appendBody, { once: true });
  return details;
}

/** Text as it is, in a box that scrolls. @param {Child | Child[]} text @param {string} [className] */
export const createPreformatted = (text, className = "") =>
  h("pre", { class: `verbatim ${className}`, tabindex: 0 }, text);
