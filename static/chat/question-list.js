// A list of open questions in which answering one moves no other.

import { reconcileChildren } from "../ui/components.js";
import { h } from "../ui/dom.js";

/** @import {Question} from "../api/schema.d.ts" */

/**
 * Returns a function that shows the given questions in `list`, in order of arrival. While the
 * pointer is over `list`, one that closes leaves a placeholder of its height.
 * @param {HTMLElement} list @param {(question: Question) => HTMLElement} createItem
 */
export function createQuestionList(list, createItem) {
  /** @type {Map<string, HTMLElement>} By question id. */
  const items = new Map();
  /** @type {Question[]} */
  let openQuestions = [];
  let hasMouse = false;

  /** @param {HTMLElement} item */
  function createPlaceholder(item) {
    const placeholder = h(item.localName === "li" ? "li" : "div", { class: "question-closed" });
    placeholder.textContent = "Closed";
    placeholder.style.height = `${item.getBoundingClientRect().height}px`;
    return placeholder;
  }

  /** @param {Question[]} questions */
  function showQuestions(questions) {
    openQuestions = questions;
    const openIds = new Set(questions.map(({ id }) => id));
    for (const [id, item] of items) {
      if (openIds.has(id)) continue;
      if (!hasMouse || !questions.length) items.delete(id);
      else if (!item.matches(".question-closed")) items.set(id, createPlaceholder(item));
    }
    for (const question of questions) {
      if (!items.has(question.id)) items.set(question.id, createItem(question));
    }
    hasMouse &&= items.size > 0;
    reconcileChildren(list, [...items.values()]);
  }

  list.addEventListener("pointermove", ({ pointerType }) => {
    hasMouse = pointerType !== "touch";
  });
  list.addEventListener("pointerleave", () => {
    hasMouse = false;
    showQuestions(openQuestions);
  });
  return showQuestions;
}
