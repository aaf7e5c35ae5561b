// The menu that completes a slash command, its argument, or an `@` file.

import { api, getProjectPath } from "../api/client.js";
import { getState } from "../state/store.js";
import { h, setAttributes, setChildren } from "../ui/dom.js";
import {
  fetchCommands,
  fetchEfforts,
  fetchModels,
  fetchWorkflows,
  findCommand,
} from "./catalog.js";

/** @import {ChatTarget} from "./chat-target.js" */
/** @typedef {{value: string, label?: string, hint?: string}} CompletionOption */
/** @typedef {{typed: string, options: CompletionOption[]}} CompletionResult `typed` is what an option replaces. */

let menuCount = 0;

export class CompletionMenu {
  element = h("div", { class: "menu completion", role: "listbox", tabindex: 0, hidden: true });
  /** @type {CompletionResult | null} */
  #result = null;
  #selectedIndex = 0;
  #latestRequestId = 0;
  #input;
  #chatTarget;

  /** @param {HTMLTextAreaElement} input @param {ChatTarget} chatTarget */
  constructor(input, chatTarget) {
    this.#input = input;
    this.#chatTarget = chatTarget;
    menuCount += 1;
    setAttributes(this.element, { id: `completion-${menuCount}`, "aria-label": "Suggestions" });
    setAttributes(input, { "aria-autocomplete": "list", "aria-controls": this.element.id });
    input.addEventListener("input", () => this.#updateSuggestions());
    input.addEventListener("blur", () => this.close());
    input.addEventListener("click", () => this.close());
    this.element.addEventListener("mousedown", (event) => event.preventDefault());
  }

  close() {
    this.#latestRequestId += 1;
    this.#render(null);
  }

  /** Returns whether the menu handled the key. @param {KeyboardEvent} event */
  handleKey({ key, shiftKey }) {
    if (shiftKey && key === "Tab") this.close(); // or the focus would go to it
    if (!this.#result || shiftKey) return false;
    const { options, typed } = this.#result;
    // Enter sends what is complete already, or was typed faster than the menu could follow.
    const shouldSend =
      options[this.#selectedIndex].value === typed || !this.#getTextBeforeCaret().endsWith(typed);
    if (key === "ArrowDown" || key === "ArrowUp") {
      this.#selectOption(
        (this.#selectedIndex + (key === "ArrowUp" ? options.length - 1 : 1)) % options.length,
      );
    } else if (key === "Tab" || (key === "Enter" && !shouldSend)) {
      this.#acceptOption(options[this.#selectedIndex]);
    } else {
      if (["Escape", "Enter", "ArrowLeft", "ArrowRight", "Home", "End"].includes(key)) this.close();
      return key === "Escape";
    }
    return true;
  }

  #getTextBeforeCaret() {
    return this.#input.value.slice(0, this.#input.selectionStart);
  }

  async #updateSuggestions() {
    this.#latestRequestId += 1;
    const requestId = this.#latestRequestId;
    const result = await fetchCompletions(this.#getTextBeforeCaret(), this.#chatTarget).catch(
      () => null,
    );
    if (requestId === this.#latestRequestId) this.#render(result?.options.length ? result : null);
  }

  /** @param {CompletionResult | null} result */
  #render(result) {
    this.#result = result;
    this.element.hidden = !result;
    const items = (result?.options ?? []).map((option, index) =>
      h(
        "div",
        {
          class: "menu-item",
          role: "option",
          id: `${this.element.id}-${index}`,
          onclick: () => this.#acceptOption(option),
          onmousemove: () => this.#selectOption(index),
        },
        h("code", { class: "truncate" }, option.label ?? option.value),
        h("span", { class: "menu-hint truncate" }, option.hint),
      ),
    );
    setChildren(this.element, items);
    this.#selectOption(0);
  }

  /** @param {number} index */
  #selectOption(index) {
    this.#selectedIndex = index;
    const items = [...this.element.children];
    for (const item of items) item.ariaSelected = String(item === items[index]);
    items[index]?.scrollIntoView({ block: "nearest" });
    setAttributes(this.#input, { "aria-activedescendant": items[index]?.id });
  }

  /** @param {CompletionOption} option */
  #acceptOption({ value }) {
    const before = this.#getTextBeforeCaret();
    this.#input.setRangeText(`${value} `, before.search(/\S*$/), before.length, "end");
    this.close();
    this.#input.dispatchEvent(new Event("input"));
  }
}

/** @param {string} text Up to the caret. @param {ChatTarget} chatTarget @returns {Promise<CompletionResult | null>} */
async function fetchCompletions(text, chatTarget) {
  const mention = /(?:^|\s)@(\S{0,200})$/.exec(text.slice(-300));
  if (mention) {
    const query = `${getProjectPath(chatTarget.project)}/files?q=${encodeURIComponent(mention[1])}`;
    const options = /** @type {string[]} */ (await api.get(query)).map((path) => ({
      value: /\s/.test(path) ? `@"${path}"` : `@${path}`,
      label: path,
    }));
    return { typed: `@${mention[1]}`, options };
  }
  const [, name, argument] = /^(\/[\w:.-]*)(?: +(\S*))?$/.exec(text) ?? [];
  if (!name) return null;
  const typed = argument ?? name;
  const candidates =
    argument === undefined
      ? (await Promise.all([fetchCommands(), fetchWorkflows(chatTarget.project)]))
          .flat()
          .map(({ name, usage, summary }) => ({
            value: name,
            label: usage,
            hint: summary,
          }))
      : await fetchArgumentOptions((await findCommand(name))?.completes, chatTarget);
  const options = candidates.filter(({ value }) =>
    value.toLowerCase().startsWith(typed.toLowerCase()),
  );
  return { typed, options: options.sort((a, b) => +(b.value === typed) - +(a.value === typed)) };
}

/** @param {string | null | undefined} kind @param {ChatTarget} chatTarget @returns {Promise<CompletionOption[]>} */
async function fetchArgumentOptions(kind, chatTarget) {
  const agent = chatTarget.getAgent(getState());
  const team = [...(getState().agents.get(chatTarget.project)?.values() ?? [])];
  if (kind === "agent") return team.map(({ id, role }) => ({ value: id, hint: role }));
  if (kind === "format") return [{ value: "markdown" }, { value: "jsonl" }];
  if (kind === "effort" && agent) return (await fetchEfforts(agent)).map((value) => ({ value }));
  if (kind !== "model" || !agent) return [];
  return (await fetchModels(agent)).map(({ id, label }) => ({ value: id, hint: label }));
}
