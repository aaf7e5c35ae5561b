// The scrolling list of a conversation. Only a window of its rows is in the page.

import { watchState } from "../state/store.js";
import { h, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { showErrorToast } from "../ui/intents.js";
import { ConversationFeed } from "./feed.js";
import { createRow } from "./rows.js";
import { buildRows } from "./transcript.js";

/** @import {Conversation} from "../state/conversations.js" */
/** @import {Row} from "./transcript.js" */
/** @import {RowView} from "./rows.js" */

const ROW_BATCH_SIZE = 30;
const MAX_ROWS = 150;
const PRELOAD_MARGIN_PX = 600;

export class ChatLog {
  #list = h("div", { class: "chat-rows" });
  #content = h("div", { class: "chat-content" }, this.#list);
  #scroller = h("div", { class: "chat-scroller", role: "log", tabindex: 0 }, this.#content);
  #latestButton = h(
    "button",
    { type: "button", class: "button chat-jump", hidden: true, onclick: () => this.scrollToEnd() },
    createIcon("down"),
    "Latest",
  );
  element = h("div", { class: "chat-log" }, this.#scroller, this.#latestButton);

  /** @type {Map<string, RowView & {controller: AbortController}>} */
  #views = new Map();
  /** @type {Row[]} */
  #rows = [];
  /** @type {Conversation | undefined} */
  #renderedConversation;
  /** The `order` of the first and last rows in the page. @type {[number, number] | null} */
  #window = null;
  #pinned = true; // to the end, as more arrives
  #scrollTop = 0;
  #feed;
  #empty;
  #targetSeq;

  /**
   * @param {object} options
   * @param {string | null} options.conversation
   * @param {number} options.seq The event to open at, or 0 for the end.
   * @param {HTMLElement} options.empty Shown while there are no messages.
   * @param {HTMLElement} options.footer Follows the last row.
   * @param {AbortSignal} signal
   */
  constructor({ conversation, seq, empty, footer }, signal) {
    this.#targetSeq = seq;
    this.#empty = empty;
    empty.hidden = conversation !== null;
    this.#scroller.ariaLabel = "Conversation";
    this.#scroller.ariaLive = "off"; // the status line is the live region; deltas are too frequent
    this.#content.append(empty, footer);
    this.#watchScrolling(signal);
    signal.addEventListener("abort", () => this.#renderRows([]));
    if (!conversation) return;
    const feed = new ConversationFeed(conversation, seq, signal, (error) => {
      if (this.#renderedConversation) return showErrorToast(error);
      setChildren(this.#list, h("p", { class: "chat-problem", role: "alert" }, error.message));
    });
    this.#feed = feed;
    watchState(
      (state) => state.conversations.get(feed.view),
      (shown) => shown && this.#render(shown),
      signal,
    );
  }

  scrollToEnd() {
    this.#targetSeq = 0;
    this.#feed?.loadLatestPage();
    this.#setPinned(true);
    if (this.#window?.[1] !== Infinity) this.#window = null;
    this.#renderWindow();
    this.#scrollToBottom();
  }

  /** @param {Conversation} conversation */
  #render(conversation) {
    const { events, streams } = conversation;
    const previous = this.#renderedConversation;
    this.#renderedConversation = conversation;
    if (!previous) this.#list.replaceChildren();
    const sameStreams =
      String([...streams.keys()]) === String([...(previous?.streams.keys() ?? [])]);
    if (events === previous?.events && sameStreams) {
      for (const [id, stream] of streams) this.#views.get(String(id))?.stream?.(stream);
      return;
    }
    this.#rows = buildRows(conversation);
    this.#empty.hidden = this.#rows.length > 0 || conversation.after !== null;
    if (this.#targetSeq) return this.#seek(conversation);
    if (this.#pinned && previous?.after !== null) this.#window = null; // it has jumped to the end
    this.#renderWindow();
    if (this.#pinned) this.#feed?.dropOldPages();
    else this.#extendWindow();
  }

  /** @param {Conversation} conversation */
  #seek({ after }) {
    if (after !== null && after < this.#targetSeq)
      return void this.#feed?.loadLaterPage().catch(showErrorToast);
    const seq = this.#targetSeq;
    const exact = this.#rows.findIndex((row) => row.order === seq || row.event?.seq === seq);
    const index = exact < 0 ? this.#rows.findLastIndex((row) => row.order <= seq) : exact;
    this.#targetSeq = 0;
    if (index < 0) return this.#renderWindow();
    this.#setPinned(false);
    this.#setWindow(index - ROW_BATCH_SIZE / 2, index + ROW_BATCH_SIZE);
    const targetElement = this.#views.get(this.#rows[index].key)?.element;
    targetElement?.classList.add("found");
    targetElement?.querySelector("details.thinking")?.setAttribute("open", "");
    const top =
      (targetElement?.getBoundingClientRect().top ?? 0) - this.element.getBoundingClientRect().top;
    this.#scroller.scrollTop += top - 48;
  }

  /** The window as indexes of `#rows`, the second past its end. */
  #getWindowBounds() {
    const count = this.#rows.length;
    if (!this.#window) return [Math.max(0, count - ROW_BATCH_SIZE), count];
    const [first, last] = this.#window;
    const to = this.#rows.findLastIndex((row) => row.order <= last) + 1;
    if (to === 0) return [0, Math.min(count, ROW_BATCH_SIZE)];
    return [this.#rows.findIndex((row) => row.order >= first), to];
  }

  #renderWindow() {
    const [from, to] = this.#getWindowBounds();
    if (to - from <= MAX_ROWS) this.#setWindow(from, to);
    else if (this.#pinned) this.#setWindow(to - MAX_ROWS, to);
    else this.#setWindow(from, from + MAX_ROWS);
  }

  /** Renders the rows in the index range [`from`, `to`). @param {number} from @param {number} to */
  #setWindow(from, to) {
    const rows = this.#rows.slice(Math.max(0, from), to);
    const includesEnd = to >= this.#rows.length && this.#renderedConversation?.after === null;
    this.#window = rows.length
      ? [rows[0].order, includesEnd ? Infinity : rows[rows.length - 1].order]
      : null;
    const anchorRow = this.#pinned ? undefined : rows.find((row) => this.#views.has(row.key));
    const anchor = anchorRow && this.#views.get(anchorRow.key)?.element;
    const top = anchor?.getBoundingClientRect().top ?? 0;
    this.#renderRows(rows);
    const anchorShift = (anchor?.getBoundingClientRect().top ?? 0) - top;
    if (anchorShift) this.#scroller.scrollTop += anchorShift;
  }

  /** @param {Row[]} rows */
  #renderRows(rows) {
    const keys = new Set(rows.map((row) => row.key));
    for (const [key, view] of this.#views) {
      if (keys.has(key)) continue;
      view.controller.abort();
      view.element.remove();
      this.#views.delete(key);
    }
    let next = this.#list.firstElementChild;
    for (const row of rows) {
      const stream = this.#renderedConversation?.streams.get(row.order);
      let view = this.#views.get(row.key);
      if (view) {
        next = view.element.nextElementSibling;
      } else {
        const controller = new AbortController();
        view = { ...createRow(row, stream, controller.signal), controller };
        this.#views.set(row.key, view);
        this.#list.insertBefore(view.element, next);
      }
      if (stream) view.stream?.(stream);
      else view.update?.(row);
    }
  }

  /** Brings in more rows when an edge of the window comes near. */
  #extendWindow() {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (!clientHeight || this.#targetSeq) return;
    const [from, to] = this.#getWindowBounds();
    const nearEnd = scrollHeight - scrollTop - clientHeight < PRELOAD_MARGIN_PX;
    if (nearEnd && to < this.#rows.length) {
      this.#setWindow(Math.max(from, to + ROW_BATCH_SIZE - MAX_ROWS), to + ROW_BATCH_SIZE);
    } else if (nearEnd && this.#renderedConversation?.after !== null) {
      this.#feed?.loadLaterPage().catch(showErrorToast);
    } else if (scrollTop < PRELOAD_MARGIN_PX && from > 0) {
      this.#setWindow(
        from - ROW_BATCH_SIZE,
        this.#pinned ? to : Math.min(to, from - ROW_BATCH_SIZE + MAX_ROWS),
      );
    } else if (scrollTop < PRELOAD_MARGIN_PX) {
      this.#feed?.loadEarlierPage().catch(showErrorToast);
    }
  }

  /** @param {boolean} pinned */
  #setPinned(pinned) {
    this.#pinned = pinned;
    if (pinned) this.#latestButton.hidden = true;
  }

  #scrollToBottom() {
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
    this.#scrollTop = this.#scroller.scrollTop;
  }

  /** @param {boolean} resized */
  #handleScroll(resized) {
    const { scrollTop, scrollHeight, clientHeight } = this.#scroller;
    if (!clientHeight) return;
    const gap =
      this.#window && this.#window[1] < Infinity
        ? Infinity
        : scrollHeight - scrollTop - clientHeight;
    const scrollDelta = scrollTop - this.#scrollTop;
    this.#scrollTop = scrollTop;
    if (!resized && scrollDelta < 0 && gap > 2) this.#setPinned(false);
    else if (gap <= (scrollDelta > 0 && !resized ? 40 : 2)) this.#setPinned(true);
    if (resized && this.#pinned) this.#scrollToBottom();
    this.#latestButton.hidden = this.#pinned || gap < 80;
    // Adding rows while sizes are being reported would make the observer loop.
    if (!resized) this.#extendWindow();
    else if (scrollTop < PRELOAD_MARGIN_PX) requestAnimationFrame(() => this.#extendWindow());
  }

  /** @param {AbortSignal} signal */
  #watchScrolling(signal) {
    const scroller = this.#scroller;
    const observer = new ResizeObserver(() => this.#handleScroll(true));
    observer.observe(scroller);
    observer.observe(this.#content);
    signal.addEventListener("abort", () => observer.disconnect());
    scroller.addEventListener("scroll", () => this.#handleScroll(false));
    scroller.addEventListener(
      "wheel",
      (event) => event.deltaY < 0 && scroller.scrollTop > 0 && this.#setPinned(false),
      { passive: true },
    );
    // What the user expands keeps its scroll position.
    scroller.addEventListener("click", ({ target }) => {
      if (target instanceof Element && target.closest("summary")) this.#setPinned(false);
    });
  }
}
