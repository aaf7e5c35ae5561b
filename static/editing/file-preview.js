/** A new agent's files, to read and edit before any is written. */

import { addArrowKeyNavigation, createButton } from "../ui/components.js";
import { h, setAttributes, setChildren, setText } from "../ui/dom.js";
import { createStatusIcon } from "../ui/icons.js";

/** @import {DraftedFiles} from "./drafting.js" */
/**
 * What the user typed overrides what the parent wrote, which overrides the template.
 * A file that is `kept` is on disk already, and stays as it is.
 * @typedef {{templates: Record<string, string>, kept: string[], written: DraftedFiles,
 *   typed: Map<string, string>, author: string}} FileSources
 */

/** @param {FileSources} files @param {string} path @param {boolean} drafting */
export function getFileState({ templates, kept, written, typed, author }, path, drafting = false) {
  /** @param {string} text @param {string} source @param {import("../state/types.js").Status} status */
  const createState = (text, source, status, locked = false) => ({ text, source, status, locked });
  const [template, edited, drafted] = [templates[path], typed.get(path), written.get(path)];
  if (kept.includes(path)) return createState(template, "On disk, kept", "stopped", true);
  if (edited !== undefined)
    return createState(edited, edited === template ? "Template" : "Edited", "ok");
  if (drafted?.whole) return createState(drafted.text, `By ${author}`, "ok");
  if (!drafting) return createState(template, "Template", "ok");
  return drafted
    ? createState(drafted.text, "Writing", "running", true)
    : createState("", "To come", "queued", true);
}

export class FilePreview {
  #tabs = h("div", { class: "file-tabs", role: "tablist", "aria-orientation": "vertical" });
  #editor = h("textarea", { class: "input", spellcheck: "false" });
  #name = h("code", { class: "truncate" });
  #revert = createButton("Use the template", "ghost small", () => this.#toggleTemplate());
  /** What "Use the template" set aside. @type {Map<string, string | undefined>} */
  #undoTexts = new Map();
  element = h(
    "div",
    { class: "file-preview" },
    this.#tabs,
    h(
      "div",
      { role: "tabpanel", "aria-label": "File" },
      h("div", { class: "file-name" }, this.#name, this.#revert),
      this.#editor,
    ),
  );
  #files;
  #paths;
  #path;
  #drafting = false;
  /** Until the user picks a file, the one being written shows. */
  #autoSelect = true;

  /** @param {FileSources} files */
  constructor(files) {
    this.#files = files;
    this.#paths = Object.keys(files.templates);
    this.#path = this.#paths[0];
    const tabs = this.#paths.map((path) => {
      const selectTab = () => {
        this.#autoSelect = false;
        this.#path = path;
        this.render(this.#drafting);
      };
      return h("button", { type: "button", role: "tab", onfocus: selectTab, onclick: selectTab });
    });
    addArrowKeyNavigation(setChildren(this.#tabs, tabs), "button");
    this.#editor.addEventListener("input", () => {
      this.#autoSelect = false;
      this.#undoTexts.delete(this.#path);
      files.typed.set(this.#path, this.#editor.value);
      this.render(this.#drafting);
    });
  }

  #toggleTemplate() {
    const { templates, typed } = this.#files;
    const [path, undoText] = [this.#path, this.#undoTexts.get(this.#path)];
    if (!this.#undoTexts.delete(path)) {
      this.#undoTexts.set(path, typed.get(path));
      typed.set(path, templates[path]);
    } else if (undoText === undefined) typed.delete(path);
    else typed.set(path, undoText);
    this.#autoSelect = false;
    this.render(this.#drafting);
  }

  /** @param {boolean} drafting */
  render(drafting) {
    const states = this.#paths.map((path) => getFileState(this.#files, path, drafting));
    const writing = this.#paths[states.findIndex(({ status }) => status === "running")];
    if (this.#autoSelect) this.#path = drafting ? (writing ?? this.#path) : this.#paths[0];
    this.#drafting = drafting;
    states.forEach(({ source, status }, index) => {
      const [tab, path] = [this.#tabs.children[index], this.#paths[index]];
      const selected = path === this.#path;
      if (selected && tab.ariaSelected !== "true") tab.scrollIntoView({ block: "nearest" });
      setAttributes(tab, { "aria-selected": String(selected), tabindex: selected ? 0 : -1 });
      if (tab.lastChild?.textContent === source) return;
      const name = h("span", { class: "truncate" }, path.slice(path.indexOf("/") + 1));
      setChildren(tab, createStatusIcon(status), name, h("small", { class: "truncate" }, source));
    });

    const { templates } = this.#files;
    const { text, locked, status } = getFileState(this.#files, this.#path, drafting);
    const canUndo = this.#undoTexts.has(this.#path);
    setText(this.#name, this.#path);
    setText(this.#revert, canUndo ? "Undo" : "Use the template");
    this.#revert.hidden = text === templates[this.#path] && !canUndo;
    setAttributes(this.#editor, { readonly: locked, "aria-label": this.#path });
    if (this.#editor.value === text) return;
    this.#editor.value = text;
    this.#editor.scrollTop = status === "running" ? this.#editor.scrollHeight : 0;
  }
}
