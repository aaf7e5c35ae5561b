// Loads one conversation into the store, page by page, for as long as a chat shows it.

import { api } from "../api/client.js";
import { dispatch, getState, loadSnapshot, syncSnapshot } from "../state/store.js";

/** @import {ConversationPage, Snapshot} from "../state/types.js" */

const PAGE_SIZE = 100;
const MAX_EVENTS = 600;
let viewCount = 0;

export class ConversationFeed {
  /** Its key in the state's `conversations`. */
  view = ++viewCount;
  #id;
  #start;
  #signal;
  #reload;
  #isLoading = false;

  /**
   * @param {string} id @param {number} start The `seq` to begin at, or 0 for the end.
   * @param {AbortSignal} signal @param {(error: Error) => void} onError
   */
  constructor(id, start, signal, onError) {
    this.#id = id;
    this.#start = start;
    this.#signal = signal;
    signal.addEventListener("abort", () =>
      dispatch({ type: "conversation-closed", view: this.view }),
    );
    this.#reload = syncSnapshot(() => this.#fetchInitialPage(), signal, onError);
  }

  get conversation() {
    return getState().conversations.get(this.view);
  }

  /** The latest page, or else the one that leads up to the start. @returns {Promise<Snapshot>} */
  async #fetchInitialPage() {
    if (this.conversation?.after === null) this.#start = 0;
    const start = this.#start;
    const page = await this.#fetchPage(start ? `&before=${start}` : "");
    const after = start ? start - 1 : null;
    return { ...page, type: "conversation-loaded", view: this.view, id: this.#id, after };
  }

  /** @param {string} query @returns {Promise<ConversationPage>} */
  #fetchPage(query) {
    this.#isLoading = true;
    const path = `/api/conversations/${encodeURIComponent(this.#id)}?limit=${PAGE_SIZE}${query}`;
    return api.get(path).finally(() => {
      this.#isLoading = false;
    });
  }

  /** Adds the page before those loaded. */
  async loadEarlierPage() {
    const before = this.conversation?.before;
    if (!before || this.#isLoading) return;
    const page = await this.#fetchPage(`&before=${before}`);
    if (this.#signal.aborted || this.conversation?.before !== before) return;
    dispatch({ ...page, type: "conversation-extended", view: this.view });
  }

  /** Adds the page after those loaded. With the last one, the view is live. */
  async loadLaterPage() {
    const after = this.conversation?.after ?? null;
    if (after === null || this.#isLoading) return;
    const staleController = new AbortController();
    await loadSnapshot(async () => {
      const page = await this.#fetchPage(`&after=${after}`);
      if (this.conversation?.after !== after) staleController.abort();
      return { ...page, type: "conversation-continued", view: this.view };
    }, staleController.signal);
  }

  /** Replaces the loaded pages with the latest one. */
  loadLatestPage() {
    if (this.conversation?.after === null) return;
    this.#start = 0;
    this.#reload();
  }

  /** Drops all but the latest page once there are more than `MAX_EVENTS` events. */
  dropOldPages() {
    const { events = [], after } = this.conversation ?? {};
    if (events.length > MAX_EVENTS && after === null && !this.#isLoading) this.#reload();
  }
}
