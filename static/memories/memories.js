/** `<memory-list project>`: what the team has been told to remember. */

import { api, getProjectPath } from "../api/client.js";
import { statusBarItems } from "../shell/slots.js";
import { reloadOnEvents } from "../state/refresh.js";
import {
  createButton,
  createConfirmButton,
  createEmptyState,
  createKeyedList,
  defineCommandItem,
  ErrorMessage,
  renderInlineCode,
} from "../ui/components.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { formatTime } from "../ui/format.js";
import { createIcon } from "../ui/icons.js";
import { openWindow } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";

/** @import {Memory} from "../api/schema.d.ts" */

const PAGE_SIZE = 100;

class MemoryList extends Component {
  #input = h("input", {
    type: "search",
    maxlength: 500,
    placeholder: "Search the team's memory",
    "aria-label": "Search the team's memory",
  });
  #errorMessage = new ErrorMessage();
  #list = h("ul", { class: "memories", "aria-label": "Memories" });
  #renderList = createKeyedList(
    this.#list,
    (/** @type {Memory} */ { id }) => String(id),
    (memory) => this.#createRow(memory),
  );
  #loadEarlierButton = createButton("Earlier memories", "ghost small", () => {});
  #empty = h("div", { class: "pane-body", hidden: true });
  #pageCount = 1;

  get #path() {
    return `${getProjectPath(this.getAttribute("project") ?? "")}/memories`;
  }

  focus() {
    this.#input.focus({ preventScroll: true });
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    this.#loadEarlierButton.hidden = true;
    setChildren(
      this,
      h("div", { class: "pane-bar query" }, createIcon("search"), this.#input),
      this.#errorMessage.element,
      h("div", { class: "pane-body" }, this.#list, this.#loadEarlierButton, this.#empty),
    );
    const reload = reloadOnEvents(
      () => this.#load().catch(this.#errorMessage.show),
      (event) => event.type === "memory" && event.project === this.getAttribute("project"),
      signal,
    );
    this.#input.addEventListener("input", () => {
      this.#pageCount = 1;
      reload();
    });
    this.#loadEarlierButton.addEventListener("click", () => {
      this.#pageCount += 1;
      reload();
    });
  }

  async #load() {
    const query = new URLSearchParams({ q: this.#input.value.trim(), limit: String(PAGE_SIZE) });
    /** @type {Memory[]} */
    const memories = [];
    for (let page = 0; page < this.#pageCount && memories.length === page * PAGE_SIZE; page++) {
      if (page) query.set("before", String(memories[memories.length - 1].id));
      memories.push(...(await api.get(`${this.#path}?${query}`)));
    }
    this.#renderList(memories);
    this.#errorMessage.show();
    this.#loadEarlierButton.hidden = memories.length < this.#pageCount * PAGE_SIZE;
    this.#list.hidden = !memories.length;
    this.#empty.hidden = memories.length > 0;
    setChildren(this.#empty, !memories.length && createNoResults(query.get("q")));
  }

  /** @param {Memory} memory */
  #createRow({ id, text, project, agent, conversation, seq, at }) {
    const source = { project: project ?? "", agent: agent ?? "", conversation: conversation ?? "" };
    const open = () => openWindow("agent-chat", { ...source, seq: String(seq) });
    /** Deletion is irreversible, so it needs confirmation. @param {boolean} isConfirming */
    const setConfirming = (isConfirming) => {
      [deleteButton.hidden, cancelButton.hidden, confirmButton.hidden] = [
        isConfirming,
        !isConfirming,
        !isConfirming,
      ];
      (isConfirming ? cancelButton : deleteButton).focus();
    };
    const deleteButton = createButton("Delete", "ghost small", () => setConfirming(true));
    const cancelButton = createButton("Keep", "small", () => setConfirming(false));
    const confirmButton = createConfirmButton("Delete for good", "danger small", () => {
      this.focus();
      api.delete(`${this.#path}/${id}`).catch(this.#errorMessage.show);
    });
    cancelButton.hidden = confirmButton.hidden = true;
    return h(
      "li",
      {},
      h("p", { class: "plain" }, renderInlineCode(text)),
      h(
        "div",
        { class: "memory-origin" },
        h(
          "button",
          {
            type: "button",
            class: "link truncate",
            title: "Open where it was said",
            onclick: open,
          },
          agent,
        ),
        h("time", {}, formatTime(at)),
        deleteButton,
        confirmButton,
        cancelButton,
      ),
    );
  }
}

/** @param {string | null} query */
const createNoResults = (query) =>
  query
    ? createEmptyState("search", "No memory has all those words", "Try fewer, or a part of one.")
    : createEmptyState(
        "memory",
        "Nothing remembered yet",
        "Ask an agent to remember a finding. Every agent of this project is then told it.",
      );

customElements.define("memory-list", MemoryList);
windowKinds.set("memory-list", { icon: "memory", getHeading: () => ({ title: "Memory" }) });
statusBarItems.push(
  defineCommandItem(
    "memory-button",
    (project) => ({
      id: "memory",
      title: "Memory of the team",
      icon: "memory",
      run: () => project && openWindow("memory-list", { project }),
    }),
    "Memory",
  ),
);
