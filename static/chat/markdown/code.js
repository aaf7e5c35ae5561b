// Code blocks: their frame, their copy button and their colours.

import { h } from "../../ui/dom.js";
import { createCopyButton } from "../copy.js";
import { scheduleRender } from "../render-queue.js";

const MAX_HIGHLIGHT_LENGTH = 20_000;
/** @type {typeof import("../../vendor/highlight/highlight.js").default | undefined} */
let highlighter;

/** @param {Element} code */
const getLanguage = (code) => /language-(\S+)/.exec(code.className)?.[1] ?? "";

/** @param {HTMLElement} pre */
export function wrapCodeBlock(pre) {
  const frame = h("div", { class: "code" });
  pre.replaceWith(frame);
  pre.tabIndex = 0; // it can scroll
  frame.append(
    h(
      "div",
      { class: "code-head" },
      h("span", { class: "truncate" }, getLanguage(pre.firstElementChild ?? pre)),
      createCopyButton("Copy code", () => getFullCode(frame)),
    ),
    pre,
  );
}

/** A very long block is drawn as several frames. @param {Element} first */
function getFullCode(first) {
  const frames = [...(first.closest(".markdown")?.querySelectorAll(".code") ?? [])];
  const blockFrames = frames.slice(frames.indexOf(first));
  const last = blockFrames.findIndex((frame) => !frame.matches(".continues"));
  return blockFrames
    .slice(0, last < 0 ? undefined : last + 1)
    .map((frame) => frame.querySelector("code")?.textContent)
    .join("")
    .replace(/\n$/, "");
}

/** Colours a `code` element by its class `language-NAME`. @param {Element} code */
export async function highlightCode(code) {
  highlighter ??= (await import("../../vendor/highlight/highlight.js")).default;
  const language = getLanguage(code);
  const source = code.textContent ?? "";
  if (source.length > MAX_HIGHLIGHT_LENGTH || !highlighter.getLanguage(language)) return;
  code.innerHTML = highlighter.highlight(source, { language, ignoreIllegals: true }).value;
}

/** @param {Element} block */
export function highlightBlock(block) {
  block.querySelectorAll("code[class]").forEach(highlightCode);
}

const observer = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    observer.unobserve(target);
    scheduleRender(() => {
      highlightBlock(target);
      return false;
    });
  }
});

/** @param {Element} block */
export function highlightWhenVisible(block) {
  for (const code of block.querySelectorAll("code[class]")) {
    observer.observe(code.parentElement ?? block);
  }
}
