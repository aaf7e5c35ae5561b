/** `<message-search>`: full-text search of every conversation. */

import { api, downloadFile } from "../api/client.js";
import { statusBarItems } from "../shell/slots.js";
import { loadSetting, saveSetting } from "../state/storage.js";
import { getState, watchState } from "../state/store.js";
import { addArrowKeyNavigation, createEmptyState, defineCommandItem } from "../ui/components.js";
import { Component, h, setChildren, setText } from "../ui/dom.js";
import { formatCount, formatTime } from "../ui/format.js";
import { createIcon } from "../ui/icons.js";
import { openWindow, showErrorToast } from "../ui/intents.js";
import { createProjectFilter } from "../ui/project-filter.js";
import { windowKinds } from "../windows/kinds.js";

/**
 * A message always has these fields of the envelope.
 * @typedef {import("../api/schema.d.ts").SearchHit
 *   & Record<"project" | "agent" | "conversation", string>} SearchHit
 */

const MAX_HITS = 100;

/** @param {string} [query] */
export function openSearch(query) {
  openWindow("message-search", {});
  const search = document.querySelector("message-search");
  if (query && search instanceof MessageSearch) search.setQuery(query);
}

class MessageSearch extends Component {
  #input = h("input", {
    type: "search",
    maxlength: 500,
    placeholder: "Search every conversation",
    "aria-label": "Search every conversation",
    oninput: () => this.#search(),
    onkeydown: (event) => event.key === "Enter" && !event.isComposing && this.#search(),
  });
  #project = "";
  #count = h("p", { class: "hits-count", role: "status" });
  #results = h("div", { class: "hits" });
  #requestController = new AbortController();
  /** @type {SearchHit[]} */
  #hits = [];

  focus() {
    this.#input.focus({ preventScroll: true });
    this.#input.select();
  }

  /** @param {string} query */
  setQuery(query) {
    this.#input.value = query;
    this.#search();
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    const projects = createProjectFilter((slug) => {
      this.#project = slug;
      this.#search();
    }, signal);
    setChildren(
      this,
      h("div", { class: "pane-bar query" }, createIcon("search"), this.#input, projects),
      h("div", { class: "pane-body" }, this.#count, this.#results),
    );
    addArrowKeyNavigation(this, "input, .hit");
    signal.addEventListener("abort", () => this.#requestController.abort());
    // After a reload, results may come before the teams that they belong to.
    watchState(
      (state) => [state.projects, state.edges],
      () => this.#hits.length && setChildren(this.#results, this.#hits.map(renderHit)),
      signal,
    );
    this.setQuery(loadSetting("search", ""));
  }

  async #search() {
    this.#requestController.abort();
    this.#requestController = new AbortController();
    const { signal } = this.#requestController;
    const q = this.#input.value.trim();
    saveSetting("search", q);
    const query = new URLSearchParams({ q, limit: String(MAX_HITS) });
    if (this.#project) query.set("project", this.#project);
    try {
      /** @type {SearchHit[]} */
      const hits = q ? await api.get(`/api/search?${query}`, signal) : [];
      this.#hits = hits;
      const count =
        hits.length < MAX_HITS ? formatCount(hits.length, "message") : `The newest ${MAX_HITS}`;
      setText(this.#count, hits.length ? count : "");
      setChildren(this.#results, hits.length ? hits.map(renderHit) : createNoResults(q));
    } catch (error) {
      if (signal.aborted) return;
      this.#hits = [];
      setText(this.#count, "");
      setChildren(
        this.#results,
        createEmptyState("warning", "No answer", /** @type {Error} */ (error).message),
      );
    }
  }
}

/** @param {string} query */
const createNoResults = (query) =>
  query
    ? createEmptyState(
        "search",
        "No message has all those words",
        "Try fewer, or the start of one.",
      )
    : createEmptyState(
        "search",
        "Find what was said",
        "Type a few words that you or an agent wrote.",
      );

/** A reply's tags as words. An excerpt may begin or end inside one. @param {string} text */
const stripTags = (text) =>
  text
    .replace(/<dispatch\s[^<>]*?agent=["']?([\w-]+)[^<>]*>/gi, "To $1: ")
    .replace(/<\/?(dispatch|artifact|remember|blocked|questions|schedule)\b[^<>]*(>|(?=…$))/gi, "");

/** @param {SearchHit} hit */
function renderHit({ project, agent, conversation, message, role, at, snippet }) {
  const { projects, agents } = getState();
  const name = projects?.find(({ slug }) => slug === project)?.name ?? project;
  const projectExists = projects?.some(({ slug }) => slug === project) ?? true;
  const isRemoved = !projectExists || agents.get(project)?.has(agent) === false;
  const onclick = () =>
    isRemoved
      ? downloadFile(`/api/conversations/${conversation}/export?format=markdown`).catch(
          showErrorToast,
        )
      : openWindow("agent-chat", { project, agent, conversation, seq: String(message) });
  return h(
    "button",
    { type: "button", class: "hit", onclick },
    h(
      "span",
      { class: "hit-origin" },
      h("b", {}, role === "user" ? `To ${agent}` : agent),
      h("span", { class: "truncate" }, name),
      isRemoved && h("span", { class: "badge" }, "removed: download"),
      h("time", {}, formatTime(at)),
    ),
    h(
      "span",
      { class: "hit-text" },
      snippet.map((text, index) =>
        index % 2 ? h("mark", {}, text) : role === "user" ? text : stripTags(text),
      ),
    ),
  );
}

customElements.define("message-search", MessageSearch);
windowKinds.set("message-search", { icon: "search", getHeading: () => ({ title: "Search" }) });
statusBarItems.push(
  defineCommandItem(
    "search-button",
    () => ({
      id: "search",
      title: "Search conversations",
      icon: "search",
      keys: "Mod+Shift+F",
      run: () => openSearch(),
    }),
    "Search",
  ),
);
