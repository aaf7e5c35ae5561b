/** The command palette, and `<palette-button project>`, which opens it. */

import { isComposing } from "../chat/question-card.js";
import { topBarItems } from "../shell/slots.js";
import { addCommands, formatShortcut } from "../ui/commands.js";
import { Component, h, setAttributes, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { createSearchEntry, fetchFileEntries, filterEntries, getLocalEntries } from "./entries.js";

/** @import {PaletteEntry} from "./entries.js" */

const SHORTCUT = "Mod+K";

class Palette {
  #input = h("input", {
    role: "combobox",
    placeholder: "Go to an agent, file or project, or run a command",
    maxlength: 200,
    autocomplete: "off",
    spellcheck: "false",
    "aria-label": "Command palette",
    "aria-expanded": "true",
    "aria-controls": "palette-list",
    oninput: () => this.#filter(),
    onkeydown: (event) => this.#handleKeydown(event),
  });
  #list = h("div", { id: "palette-list", role: "listbox", "aria-label": "Matches" });
  #dialog = h(
    "dialog",
    { class: "dialog palette", "aria-label": "Command palette" },
    h("div", { class: "query" }, createIcon("search"), this.#input, h("kbd", {}, "Esc")),
    this.#list,
  );
  /** @type {PaletteEntry[]} */
  #visibleEntries = [];
  #selectedIndex = 0;
  #requestController = new AbortController();
  /** Set while the files are all that could match, and have not come. @type {Promise<void> | null} */
  #pendingFiles = null;
  #project;
  #entries;

  /** @param {string} project */
  constructor(project) {
    this.#project = project;
    this.#entries = getLocalEntries(project); // before the dialog takes the focus
    setAttributes(this.#dialog, {
      onclose: () => {
        this.#requestController.abort();
        this.#dialog.remove();
      },
      onclick: ({ target }) => target === this.#dialog && this.#dialog.close(),
    });
  }

  open() {
    document.body.append(this.#dialog);
    this.#dialog.showModal();
    this.#filter();
  }

  #filter() {
    this.#requestController.abort();
    this.#requestController = new AbortController();
    const query = this.#input.value.trim();
    const local = filterEntries(this.#entries, query);
    this.#pendingFiles = null;
    this.#render(query ? [...local, createSearchEntry(query)] : local, 0);
    if (!query || !this.#project) return;
    const files = fetchFileEntries(this.#project, query, this.#requestController.signal).then(
      (fileEntries) =>
        this.#render([...local, ...fileEntries, createSearchEntry(query)], this.#selectedIndex),
      () => {}, // aborted, or the banner already reports the lost connection
    );
    if (!local.length) this.#pendingFiles = files;
  }

  /** @param {PaletteEntry[]} entries @param {number} selectedIndex */
  #render(entries, selectedIndex) {
    this.#visibleEntries = entries;
    const groups = [...new Set(entries.map(({ group }) => group))].map((name) =>
      h(
        "div",
        { role: "group", "aria-label": name },
        h("div", { class: "palette-group", "aria-hidden": "true" }, name),
        entries.map((entry, index) => entry.group === name && this.#createOption(entry, index)),
      ),
    );
    setChildren(this.#list, groups);
    this.#select(selectedIndex);
  }

  /** @param {PaletteEntry} entry @param {number} index */
  #createOption({ label, detail, keys, createIcon: createEntryIcon }, index) {
    return h(
      "div",
      {
        class: "menu-item",
        role: "option",
        id: `palette-${index}`,
        onclick: () => this.#run(index),
        onpointermove: () => this.#selectedIndex !== index && this.#select(index),
      },
      createEntryIcon(),
      h("span", { class: "truncate" }, label),
      h("span", { class: "truncate palette-detail" }, detail),
      keys && h("kbd", { class: "wide-only" }, keys),
    );
  }

  /** @param {number} index */
  #select(index) {
    this.#selectedIndex = (index + this.#visibleEntries.length) % this.#visibleEntries.length;
    const id = `palette-${this.#selectedIndex}`;
    this.#list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const option = this.#list.querySelector(`#${id}`);
    option?.setAttribute("aria-selected", "true");
    option?.scrollIntoView({ block: "nearest" });
    this.#input.setAttribute("aria-activedescendant", id);
  }

  /** @param {number} index */
  #run(index) {
    if (!this.#dialog.open) return;
    this.#dialog.close();
    this.#visibleEntries[index]?.run();
  }

  /** @param {KeyboardEvent} event */
  async #handleKeydown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (isComposing(event) || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) return this.#select(this.#selectedIndex + step);
    if (this.#pendingFiles) await this.#pendingFiles;
    this.#run(this.#selectedIndex);
  }
}

class PaletteButton extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const run = () => new Palette(this.getAttribute("project") ?? "").open();
    addCommands(
      [{ id: "palette", title: "Command palette", icon: "search", keys: SHORTCUT, run }],
      signal,
    );
    this.className = "bar-item";
    setChildren(
      this,
      h(
        "button",
        { type: "button", class: "palette-opener", onclick: run },
        createIcon("search"),
        h("span", {}, "Go to anything"),
        h("kbd", {}, formatShortcut(SHORTCUT)),
      ),
    );
  }
}

customElements.define("palette-button", PaletteButton);
topBarItems.push("palette-button");
