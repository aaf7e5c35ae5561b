// Markdown that is drawn as it arrives, at a cost that does not depend on what came before.

import { scheduleRender } from "../render-queue.js";
import { lexBlocks, renderBlocks } from "./blocks.js";
import { highlightBlock, highlightWhenVisible } from "./code.js";
import { CHUNK_LENGTH, splitBlock } from "./split.js";

/** @typedef {import("./blocks.js").Block} Block */

// In characters. A slow stream paints its open section again and again, so it gets small ones.
const SECTION_LENGTH = 8_000;
const SLOW_SECTION_LENGTH = 1_000;
const ALWAYS_ATTACHED_LENGTH = 130_000;
const PIXELS_PER_CHARACTER = 0.3; // a guess, until a section has been seen

/**
 * Only the last two blocks can still change, so only they are drawn again. The others are finalized
 * into sections, which the browser skips while they are off screen.
 */
export class MarkdownView {
  element = document.createElement("div");
  #breaks;
  /** @type {import("./blocks.js").Links} */
  #links = Object.create(null);
  /** @type {string[]} */
  #pendingChunks = [];
  #tail = "";
  /** @type {{raw: string, nodes: HTMLElement[]}[]} */
  #liveBlocks = [];
  #section = document.createElement("div");
  #sectionSize = 0;
  #finalizedSize = 0;
  /** @type {HTMLElement | undefined} The fragment of a long block that the tail continues. */
  #lastFragment;

  /**
   * With `breaks`, a newline is a line break. `links` are known before their definitions come.
   * @param {{breaks?: boolean, links?: string[]}} options
   */
  constructor({ breaks = false, links = [] } = {}) {
    this.#breaks = breaks;
    if (links.length) this.#lex(links.join("\n\n"), this.#links);
    this.element.className = "markdown";
    this.element.append(this.#section);
  }

  /** @param {string} text */
  append(text) {
    for (let offset = 0; offset < text.length; offset += CHUNK_LENGTH)
      this.#pendingChunks.push(text.slice(offset, offset + CHUNK_LENGTH));
  }

  /** Draws what was appended, and returns whether some is left. @param {number} deadline */
  render(deadline) {
    while (this.#pendingChunks.length) {
      this.#tail = (this.#tail + this.#pendingChunks.shift()).replaceAll("\r\n", "\n");
      this.#renderTail();
      if (performance.now() > deadline) break;
    }
    return this.#pendingChunks.length > 0;
  }

  #renderTail() {
    // The last line may be half of a link's definition, which must not be remembered.
    const blocks = this.#lex(this.#tail, Object.create(this.#links));
    const finalized = blocks.splice(0, blocks.length - (this.#tail.length >= CHUNK_LENGTH ? 1 : 2));
    const start = blocks[0]?.start ?? this.#tail.length;
    for (const { token } of finalized) {
      if (token.type === "def") this.#links[token.tag] = { href: token.href, title: token.title };
    }
    const rendered = this.#liveBlocks;
    this.#liveBlocks = [];
    let reusedCount = 0;
    while (
      reusedCount < finalized.length &&
      rendered[0]?.raw === finalized[reusedCount].token.raw
    ) {
      rendered.shift();
      reusedCount += 1;
      this.#lastFragment = undefined;
    }
    const split = blocks.length === 1 ? splitBlock(blocks[0].token, this.#tail.slice(start)) : null;
    const isUnchanged =
      reusedCount === finalized.length && !split && rendered[0]?.raw === blocks[0]?.token.raw;
    const isSectionFull =
      this.#sectionSize + start >
      (this.#pendingChunks.length ? SECTION_LENGTH : SLOW_SECTION_LENGTH);
    if (isUnchanged && blocks.length > 1 && !isSectionFull)
      this.#liveBlocks = rendered.splice(0, 1);
    for (const node of rendered.flatMap((block) => block.nodes)) node.remove();

    this.#finalizeBlocks(finalized.slice(reusedCount));
    this.#sectionSize += start;
    this.#tail = this.#tail.slice(start);
    if (split) this.#finalizeFragment(split.head, split.rest);
    if (isSectionFull || (split && this.#sectionSize > SECTION_LENGTH)) this.#closeSection();
    if (this.#pendingChunks.length) return;
    const live = split ? this.#lex(this.#tail, Object.create(this.#links)) : blocks;
    for (const block of live.slice(this.#liveBlocks.length)) {
      const nodes = this.#appendBlocks([block], this.#liveBlocks.length === 0);
      nodes.forEach(highlightBlock);
      this.#liveBlocks.push({ raw: block.token.raw, nodes });
    }
  }

  /** @param {string} source @param {import("./blocks.js").Links} links */
  #lex(source, links) {
    return lexBlocks(source, { breaks: this.#breaks, links });
  }

  /** @param {Block[]} blocks */
  #finalizeBlocks(blocks) {
    const nodes = this.#appendBlocks(blocks, true);
    nodes.forEach(highlightWhenVisible);
    if (blocks.length) this.#lastFragment = undefined;
    return nodes;
  }

  /** @param {string} head @param {string} rest */
  #finalizeFragment(head, rest) {
    this.#lastFragment = this.#finalizeBlocks(this.#lex(head, this.#links)).at(-1);
    this.#lastFragment?.classList.add("continues");
    const code = this.#lastFragment?.matches(".code") && this.#lastFragment.querySelector("code");
    // Rendering ends code with a newline, which a cut within a line must not gain.
    if (code && !head.endsWith("\n")) code.textContent = code.textContent.slice(0, -1);
    this.#sectionSize += head.length;
    this.#tail = rest;
  }

  /** @param {Block[]} blocks @param {boolean} first Whether they begin the tail. */
  #appendBlocks(blocks, first) {
    const nodes = renderBlocks(blocks);
    const [node] = nodes;
    if (node && first && this.#lastFragment) {
      node.classList.add("continued");
      if (node instanceof HTMLOListElement && this.#lastFragment instanceof HTMLOListElement) {
        node.start = this.#lastFragment.start + this.#lastFragment.children.length;
      }
    }
    this.#section.append(...nodes);
    return nodes;
  }

  #closeSection() {
    this.#section.className = "settled";
    this.#section.style.containIntrinsicBlockSize = `auto ${this.#sectionSize * PIXELS_PER_CHARACTER}px`;
    this.#finalizedSize += this.#sectionSize;
    // Copying a long code block reads its pieces from the page.
    const codeFragment = this.#section.querySelector(".code.continues, .code.continued");
    if (!codeFragment && this.#finalizedSize > ALWAYS_ATTACHED_LENGTH)
      detachWhileSkipped(this.#section);
    this.#section = this.element.appendChild(document.createElement("div"));
    this.#sectionSize = 0;
  }
}

/**
 * Even skipped elements slow each change of style, so the later sections of a very long text
 * leave the page while they are off screen.
 * @param {HTMLElement} section
 */
function detachWhileSkipped(section) {
  const content = document.createDocumentFragment();
  section.addEventListener("contentvisibilityautostatechange", (event) => {
    const skipped = "skipped" in event && event.skipped;
    section.style.height = skipped ? `${section.getBoundingClientRect().height}px` : "";
    if (skipped) content.append(...section.childNodes);
    else section.append(content);
  });
}

/** The lines such as `[name]: address`. @param {string} text @returns {string[]} */
export const extractLinkDefinitions = (text) =>
  text.match(/^ {0,3}\[[^\]\n]{1,200}\]: .*$/gm) ?? [];

/**
 * A whole text. Its start is drawn at once, and the rest over the next frames.
 * @param {string} text
 * @param {{breaks?: boolean}} [options]
 */
export function renderMarkdown(text, options) {
  const view = new MarkdownView({ ...options, links: extractLinkDefinitions(text) });
  view.append(text);
  if (view.render(0)) scheduleRender((deadline) => view.render(deadline));
  return view.element;
}
