/** `<agent-list project="slug">`: the team as an outline, for the sidebar. */

import { openAgentMenu } from "../graph/agent-menu.js";
import { Team } from "../graph/team.js";
import { getState, watchState } from "../state/store.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { STATUS_LABELS } from "../ui/format.js";
import { createStatusIcon } from "../ui/icons.js";
import { openChat } from "../ui/intents.js";

/** @import {Status} from "../state/types.js" */

class AgentList extends Component {
  /** @type {Map<string, {button: HTMLElement, status?: Status}>} */
  #rows = new Map();

  /** @param {AbortSignal} signal */
  mount(signal) {
    const slug = this.getAttribute("project") ?? "";
    watchState(
      (state) => [state.edges.get(slug)],
      () => this.#buildRows(slug),
      signal,
    );
    watchState(
      (state) => state.agents.get(slug),
      () => this.#renderStatuses(slug),
      signal,
    );
    this.addEventListener("keydown", (event) => this.#handleKeyDown(event), { signal });
  }

  /** @param {string} slug */
  #buildRows(slug) {
    const { agents, edges } = getState();
    const team = new Team([...(agents.get(slug)?.keys() ?? [])], edges.get(slug) ?? []);
    /** @type {Map<string, number>} */
    const depths = new Map();
    /** @param {string} id @param {number} depth */
    const visit = (id, depth) => {
      if (depths.has(id)) return;
      depths.set(id, depth);
      for (const child of team.getChildren(id)) visit(child, depth + 1);
    };
    for (const root of team.roots) visit(root, 0);

    const previousRows = this.#rows;
    this.#rows = new Map();
    for (const [id, depth] of depths) {
      const row = previousRows.get(id) ?? { button: createRowButton(slug, id) };
      row.button.tabIndex = this.#rows.size ? -1 : 0;
      row.button.style.setProperty("--depth", String(Math.min(depth, 5)));
      this.#rows.set(id, row);
    }
    const buttons = [...this.#rows.values()].map(({ button }) => button);
    const isUnchanged =
      buttons.length === this.children.length &&
      buttons.every((button, index) => button === this.children[index]);
    if (!isUnchanged) setChildren(this, buttons);
  }

  /** @param {string} slug */
  #renderStatuses(slug) {
    for (const [id, { status }] of getState().agents.get(slug) ?? []) {
      const row = this.#rows.get(id);
      if (!row || row.status === status) continue;
      row.status = status;
      const label =
        status !== "idle" && h("span", { class: `row-note is-${status}` }, STATUS_LABELS[status]);
      setChildren(
        row.button,
        createStatusIcon(status),
        h("span", { class: "truncate" }, id),
        label,
      );
    }
  }

  /** The list is one tab stop; arrow keys move within it. @param {KeyboardEvent} event */
  #handleKeyDown(event) {
    const row = /** @type {HTMLElement} */ (event.target);
    const next = {
      ArrowDown: row.nextElementSibling,
      ArrowUp: row.previousElementSibling,
      Home: this.firstElementChild,
      End: this.lastElementChild,
    }[event.key];
    if (!(next instanceof HTMLElement)) return;
    event.preventDefault();
    next.focus();
  }
}

/** @param {string} slug @param {string} id */
const createRowButton = (slug, id) =>
  h("button", {
    type: "button",
    class: "side-row",
    onclick: () => openChat(slug, id),
    oncontextmenu: (event) => {
      event.preventDefault();
      openAgentMenu(event, slug, id);
    },
  });

customElements.define("agent-list", AgentList);
