// An agent's text: Markdown, with a card where each tag stood.

import { getTextAfter } from "../state/conversations.js";
import { h } from "../ui/dom.js";
import { createDispatchCard } from "./dispatch-card.js";
import { extractLinkDefinitions, MarkdownView } from "./markdown/markdown.js";
import { getNextRenderTime, scheduleRender } from "./render-queue.js";
import { createTagCard } from "./tag-card.js";
import { TagSplitter } from "./tags.js";

/** @import {Message, Span} from "../api/schema.d.ts" */
/** @import {MessageStream} from "../state/conversations.js" */
/** @typedef {{element: HTMLElement, add(text: string, span: Span, whole: boolean): void}} TagCard */

export class ReplyView {
  element = h("div", { class: "reply" });
  /** @type {MessageStream | Message | undefined} */
  #source;
  #readOffset = 0;
  #splitter = new TagSplitter();
  /** @type {Map<number, TagCard>} By the start of their spans. */
  #cards = new Map();
  /** @type {MarkdownView | null} */
  #prose = null;
  /** @type {MarkdownView[]} */
  #pendingViews = [];
  /** @type {string[]} */
  #links = [];
  #controller = new AbortController();
  #nextRenderTime = 0;
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
    signal.addEventListener("abort", () => this.#controller.abort());
  }

  /** @param {MessageStream | Message} source */
  render(source) {
    const previous = this.#source;
    if (source === previous || (previous && "text" in previous)) return;
    this.#source = source;
    if ("text" in source) {
      this.#nextRenderTime = 0;
      this.#links = extractLinkDefinitions(source.text);
      const streamed = previous
        ? getTextAfter(previous.lastChunk, 0).slice(0, this.#readOffset)
        : "";
      if (previous && (this.#links.length || !source.text.startsWith(streamed))) this.#restart();
    }
    if (previous || this.#renderPending(0)) scheduleRender(this.#renderPending);
  }

  /** @param {number} deadline */
  #renderPending = (deadline) => {
    if (this.#signal.aborted) return false;
    const now = performance.now();
    if (now < this.#nextRenderTime) return true;
    this.#consumeText();
    while (this.#pendingViews.length && !this.#pendingViews[0].render(deadline)) {
      this.#pendingViews.shift();
      if (performance.now() > (deadline || now + 5)) break;
    }
    if (this.#pendingViews.length) return true;
    this.#nextRenderTime = getNextRenderTime(now);
    return false;
  };

  #consumeText() {
    const source = this.#source;
    if (!source) return;
    const isComplete = "text" in source;
    const text = isComplete
      ? source.text.slice(this.#readOffset)
      : getTextAfter(source.lastChunk, this.#readOffset);
    this.#readOffset += text.length;
    this.#splitter.append(text);
    const segments = this.#splitter.takeSegments(source.spans, isComplete);
    if (!segments) {
      this.#restart();
      this.#consumeText();
      return;
    }
    for (const { span, text } of segments) {
      if (span) this.#getOrCreateCard(span).add(text, span, isComplete);
      else if (this.#prose ? text : text.trim()) this.#addProse(text);
    }
    // A span may learn of its task after its text has passed.
    for (const span of source.spans) this.#cards.get(span.start)?.add("", span, isComplete);
  }

  /** @param {string} text */
  #addProse(text) {
    if (!this.#prose) {
      this.#prose = new MarkdownView({ breaks: true, links: this.#links });
      this.element.append(this.#prose.element);
    }
    this.#prose.append(text);
    if (!this.#pendingViews.includes(this.#prose)) this.#pendingViews.push(this.#prose);
  }

  /** @param {Span} span */
  #getOrCreateCard(span) {
    let card = this.#cards.get(span.start);
    if (!card) {
      card =
        span.name === "dispatch"
          ? createDispatchCard(span, this.#controller.signal)
          : createTagCard(span);
      this.#cards.set(span.start, card);
      this.element.append(card.element);
      this.#prose = null;
    }
    return card;
  }

  #restart() {
    this.#controller.abort();
    this.#controller = new AbortController();
    this.#splitter = new TagSplitter();
    this.#cards.clear();
    this.#readOffset = 0;
    this.#prose = null;
    this.#pendingViews = [];
    this.element.replaceChildren();
  }
}
