/** `<file-tree project>`: the workspace, in the sidebar. Only the visible rows are in the page. */

import { downloadFile } from "../api/client.js";
import { sidebarPanels } from "../shell/slots.js";
import { getState, watchState } from "../state/store.js";
import { addCommands, formatShortcut, getAllCommands } from "../ui/commands.js";
import { createKeyedList } from "../ui/components.js";
import { Component, h, setAttributes, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { openFile, showErrorToast } from "../ui/intents.js";
import { openMenu } from "../ui/menu.js";
import { watchDirectories } from "./changes.js";
import { TreeModel } from "./outline.js";
import {
  COPY_PATH_SHORTCUT,
  copyPath,
  formatSize,
  getDirectory,
  getRawFileUrl,
  getRelativePath,
} from "./paths.js";

/** @import {TreeRow} from "./outline.js" */

const OVERSCAN_ROWS = 30; // rows drawn past each edge of the screen
const TYPEAHEAD_MS = 700;
let rowCount = 0;

class FileTree extends Component {
  #tree = h("div", { class: "tree", role: "tree", tabindex: 0, "aria-label": "Files" });
  #errorMessage = h("p", { class: "tree-problem" });
  #renderList = createKeyedList(
    this.#tree,
    (row) => JSON.stringify([row.path, row.depth]),
    createRow,
  );
  /** @type {TreeModel | undefined} */
  #model;
  /** @type {TreeRow[]} */
  #rows = [];
  #selectedPath = "";
  #typeahead = { text: "", at: 0 };

  /** @param {AbortSignal} signal */
  mount(signal) {
    const slug = this.getAttribute("project");
    const root = () => getState().projects?.find((project) => project.slug === slug)?.root ?? "";
    let isVisible = false;
    const update = () => {
      const { rows, directories } = isVisible
        ? model.listVisibleRows()
        : { rows: this.#rows, directories: [] };
      this.#rows = rows;
      setDirectories(directories);
      setChildren(this.#errorMessage, model.errorMessage);
      this.#render();
    };
    const model = new TreeModel(root, update, signal);
    const setDirectories = watchDirectories((directory) => model.loadDirectory(directory), signal);
    this.#model = model;
    setChildren(this, this.#tree, this.#errorMessage);

    const reload = () => {
      model.invalidate();
      update();
    };
    const observer = new IntersectionObserver((entries) => {
      isVisible = Boolean(entries.at(-1)?.isIntersecting);
      reload();
    });
    observer.observe(this);
    signal.addEventListener("abort", () => observer.disconnect());
    watchState((state) => state.projects?.map((project) => project.root), reload, signal);
    this.closest("aside")?.addEventListener("scroll", () => this.#render(), { signal });
    addEventListener("resize", () => this.#render(), { signal });
    setAttributes(this.#tree, {
      onclick: (event) => this.#selectEventRow(event) && this.#activate(),
      oncontextmenu: (event) => this.#openContextMenu(event),
      onkeydown: (event) => this.#handleKeydown(event),
      onfocus: () => this.#row || this.#select(0, false),
    });
    const run = () => this.focus();
    addCommands(
      [{ id: "files.focus", title: "Go to the files", icon: "folder", keys: "Chord+E", run }],
      signal,
    );
  }

  focus() {
    if (this.closest("[hidden]"))
      getAllCommands()
        .find(({ id }) => id === "sidebar")
        ?.run();
    this.closest("details")?.setAttribute("open", "");
    this.#tree.focus({ preventScroll: true });
  }

  get #index() {
    return this.#rows.findIndex(({ path }) => path === this.#selectedPath);
  }

  /** @returns {TreeRow | undefined} */
  get #row() {
    return this.#rows[this.#index];
  }

  #render() {
    const rows = this.#rows;
    this.#tree.style.setProperty("--rows", String(rows.length));
    const { top, height } = this.#tree.getBoundingClientRect();
    const rowHeight = height / rows.length || 26;
    const from = Math.max(0, Math.floor(-top / rowHeight) - OVERSCAN_ROWS);
    const to = Math.min(rows.length, Math.ceil((innerHeight - top) / rowHeight) + OVERSCAN_ROWS);
    const current = this.#index;
    const indexes = Array.from({ length: Math.max(0, to - from) }, (_, offset) => from + offset);
    if (current >= to) indexes.push(current);
    else if (current >= 0 && current < from) indexes.unshift(current);
    const elements = this.#renderList(indexes.map((index) => rows[index]));
    indexes.forEach((index, position) => {
      const row = rows[index];
      showRow(elements[position], row, index, row.folder && Boolean(this.#model?.isOpen(row.path)));
      elements[position].ariaSelected = String(index === current);
    });
    setAttributes(this.#tree, {
      "aria-activedescendant": elements[indexes.indexOf(current)]?.id,
      "aria-busy": !rows.length && "true",
      "data-file": rows[current]?.path,
    });
  }

  /** @param {number} index */
  #select(index, reveal = true) {
    if (!this.#rows[index]) return;
    this.#selectedPath = this.#rows[index].path;
    this.#render();
    if (reveal) this.querySelector("[aria-selected=true]")?.scrollIntoView({ block: "nearest" });
  }

  /** @param {Event} event */
  #selectEventRow({ target }) {
    const element = /** @type {Element} */ (target).closest("[data-index]");
    if (element) this.#select(Number(element.getAttribute("data-index")));
    return element;
  }

  #activate() {
    const row = this.#row;
    if (row?.folder) this.#model?.toggle(row.path);
    else if (row) openFile(row.path);
  }

  /** @param {KeyboardEvent} event */
  #handleKeydown(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [position, rows, row] = [this.#index, this.#rows, this.#row];
    const open = row?.folder && this.#model?.isOpen(row.path);
    const parent = () => rows.findIndex(({ path }) => path === getDirectory(this.#selectedPath));
    /** @type {Record<string, () => unknown>} */
    const keyHandlers = {
      ArrowDown: () => this.#select(position + 1),
      ArrowUp: () => this.#select(position - 1),
      PageDown: () => this.#select(Math.min(position + 20, rows.length - 1)),
      PageUp: () => this.#select(Math.max(position - 20, 0)),
      Home: () => this.#select(0),
      End: () => this.#select(rows.length - 1),
      ArrowRight: () => row?.folder && (open ? this.#select(position + 1) : this.#activate()),
      ArrowLeft: () => (open ? this.#activate() : this.#select(parent())),
      Enter: () => this.#activate(),
      " ": () => this.#activate(),
    };
    if (keyHandlers[event.key]) keyHandlers[event.key]();
    else if (event.key.length === 1) this.#handleTypeahead(event);
    else return;
    event.preventDefault();
  }

  /** Goes to the next name that starts with what was typed. @param {KeyboardEvent} event */
  #handleTypeahead({ key, timeStamp }) {
    const prefix = timeStamp - this.#typeahead.at < TYPEAHEAD_MS ? this.#typeahead.text : "";
    const text = prefix + key.toLowerCase();
    this.#typeahead = { text, at: timeStamp };
    const start = this.#index + (prefix ? 0 : 1);
    const isMatch = (/** @type {TreeRow} */ row) => row.name.toLowerCase().startsWith(text);
    const next = this.#rows.findIndex((row, index) => index >= start && isMatch(row));
    this.#select(next < 0 ? this.#rows.findIndex(isMatch) : next);
  }

  /** @param {MouseEvent} event */
  #openContextMenu(event) {
    const clickedRow = this.#selectEventRow(event);
    if (!this.#row) return;
    event.preventDefault();
    const { name, path, folder: isDirectory } = this.#row;
    /** @type {import("../ui/menu.js").MenuItem[]} */
    const items = [
      {
        label: "Copy path",
        icon: "copy",
        hint: formatShortcut(COPY_PATH_SHORTCUT),
        run: () => copyPath(path),
      },
      {
        label: "Copy relative path",
        icon: "copy",
        run: () => copyPath(getRelativePath(path, getState())),
      },
    ];
    const save = () => downloadFile(getRawFileUrl(path), name).catch(showErrorToast);
    if (!isDirectory) items.push({ label: "Download", icon: "download", run: save });
    const anchor = !clickedRow && this.querySelector("[aria-selected=true]");
    const open = () => openMenu(anchor || { x: event.clientX, y: event.clientY }, name, items);
    if (event.buttons) addEventListener("pointerup", () => setTimeout(open), { once: true });
    else open();
  }
}

/** @param {TreeRow} row */
function createRow({ name, depth }) {
  const element = h(
    "div",
    { class: "side-row", role: "treeitem", id: `file-${++rowCount}`, "aria-level": depth + 1 },
    h("span", { class: "truncate" }, name),
  );
  element.style.setProperty("--depth", String(depth));
  return element;
}

/** @param {HTMLElement} element @param {TreeRow} row @param {number} index @param {boolean} open */
function showRow(element, row, index, open) {
  element.style.setProperty("--index", String(index));
  setAttributes(element, {
    title: row.size === null ? row.path : `${row.path}\n${formatSize(row.size)}`,
    "data-index": index,
    "aria-posinset": row.position,
    "aria-setsize": row.siblings,
    "aria-expanded": row.folder && String(open),
  });
  const signature = String([row.folder, row.project, row.note]);
  if (element.dataset.look === signature) return;
  element.dataset.look = signature;
  const isImage = /\.(png|jpe?g|gif|webp|avif|svg|ico|bmp)$/i.test(row.name);
  setChildren(
    element,
    createIcon(row.folder ? "chevron-right" : isImage ? "image" : "file"),
    h("span", { class: "truncate" }, row.name),
    row.project ? [createIcon("diamond"), h("span", { class: "visually-hidden" }, "project")] : [],
    row.note && h("span", { class: "row-note" }, row.note),
  );
}

customElements.define("file-tree", FileTree);
sidebarPanels.push({ title: "Files", tag: "file-tree" });
