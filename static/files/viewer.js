/** `<file-viewer path>`: a file of the workspace, which follows the disk. */

import { ApiError, api, downloadFile } from "../api/client.js";
import { renderMarkdown } from "../chat/markdown/markdown.js";
import { coalesceCalls } from "../state/refresh.js";
import { formatShortcut } from "../ui/commands.js";
import { createButton, createEmptyState, createSegmentedControl } from "../ui/components.js";
import { Component, h, setChildren, setText } from "../ui/dom.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { openFile, showErrorToast } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";
import { watchDirectories } from "./changes.js";
import {
  COPY_PATH_SHORTCUT,
  copyPath,
  formatSize,
  getBaseName,
  getDirectory,
  getListingUrl,
  getRawFileUrl,
  getRelativePath,
} from "./paths.js";
import { CHUNK_BYTES, fetchChunk, renderLastLines, SourceView } from "./source.js";

/** @import {FileChunk} from "./source.js" */

const MAX_MEDIA_BYTES = 64_000_000;
const MAX_MARKDOWN_BYTES = 2_000_000;
const SVG = "image/svg+xml";

class FileViewer extends Component {
  #path = "";
  #sizeLabel = h("span", { class: "truncate faint" });
  #viewControl = createSegmentedControl(
    "View",
    { preview: "Preview", source: "Source" },
    "preview",
    (view) => {
      this.#showSource = view === "source";
      this.#body.scrollTo(0, 0);
      this.#refresh();
    },
  );
  #partControl = createSegmentedControl("Part", { start: "Start", end: "End" }, "start", (part) => {
    this.#atEnd = part === "end";
    this.#listing = undefined;
    this.#body.replaceChildren();
    this.#version = "";
    this.#refresh();
  });
  #body = h("div", { class: "viewer-body", role: "group", tabindex: 0, "aria-label": "Contents" });
  #showSource = false;
  #atEnd = false;
  #version = "";
  /** @type {SourceView | undefined} */
  #listing;
  /** Aborted when the content is replaced. */
  #contentController = new AbortController();
  #refresh = () => {};

  focus() {
    this.#body.focus({ preventScroll: true });
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    const path = this.getAttribute("path") ?? "";
    this.#path = path;
    this.dataset.file = path;
    this.#viewControl.hidden = this.#partControl.hidden = true;
    const copy = createIconButton("copy", "Copy path", () => copyPath(path));
    copy.title = `Copy path (${formatShortcut(COPY_PATH_SHORTCUT)})`;
    const save = createIconButton("download", "Download", () => this.#download());
    setChildren(
      this,
      h(
        "div",
        { class: "pane-bar" },
        this.#sizeLabel,
        this.#viewControl,
        this.#partControl,
        copy,
        save,
      ),
      this.#body,
    );

    const setDirectories = watchDirectories(() => this.#refresh(), signal);
    const directory = getDirectory(path);
    const load = async () => {
      try {
        await this.#load(signal);
        setDirectories([directory]);
      } catch (error) {
        if (signal.aborted) return;
        this.#showError(/** @type {Error} */ (error));
        // The file may be created later. But a directory outside the workspace would end every tab's stream.
        await api.get(getListingUrl(directory)).then(
          () => setDirectories([directory]),
          (listingError) => listingError.status && setDirectories([]),
        );
      }
    };
    this.#refresh = coalesceCalls(load, signal);
    this.#refresh();
    signal.addEventListener("abort", () => this.#contentController.abort());
    this.addEventListener("click", (event) => this.#openLink(event), { signal });
  }

  #download() {
    downloadFile(getRawFileUrl(this.#path), getBaseName(this.#path)).catch(showErrorToast);
  }

  /** @param {AbortSignal} signal */
  async #load(signal) {
    const chunk = await fetchChunk(this.#path, 0, signal);
    const version = `${chunk.version} ${this.#showSource} ${this.#atEnd}`;
    if (version === this.#version) return;
    const controller = new AbortController();
    const content = await this.#renderContent(chunk, AbortSignal.any([signal, controller.signal]));
    this.#contentController.abort();
    this.#contentController = controller;
    this.#version = version;
    const { scrollTop, scrollLeft, scrollHeight, clientHeight } = this.#body;
    const isPinned = content.matches(".last-lines") && scrollHeight - scrollTop - clientHeight < 40;
    setText(this.#sizeLabel, formatSize(chunk.size));
    setChildren(this.#body, content).scrollTo(
      scrollLeft,
      isPinned ? this.#body.scrollHeight : scrollTop,
    );
  }

  /** @param {Error} error */
  #showError(error) {
    if (error instanceof ApiError && error.status === 0 && this.#version) return;
    this.#version = "";
    this.#viewControl.hidden = this.#partControl.hidden = true;
    setText(this.#sizeLabel, "");
    const retryButton = createButton("Try again", "", () => this.#refresh());
    setChildren(
      this.#body,
      createEmptyState("warning", "This file cannot be shown", error.message, retryButton),
    );
  }

  /** @param {FileChunk} chunk @param {AbortSignal} signal */
  async #renderContent(chunk, signal) {
    const { type, size: length } = chunk;
    const text = type === "text/plain";
    const isMarkdown = text && /\.(md|markdown)$/i.test(this.#path) && length <= MAX_MARKDOWN_BYTES;
    this.#viewControl.hidden = !(length && (isMarkdown || type === SVG));
    this.#partControl.hidden = !text || isMarkdown || length <= CHUNK_BYTES;
    if (this.#atEnd && !this.#partControl.hidden)
      return renderLastLines(this.#path, length, signal);
    if (!length)
      return createEmptyState("file", "This file is empty", "It shows here once it is written.");
    if ((text && !isMarkdown) || (this.#showSource && !this.#viewControl.hidden))
      return this.#renderSource(chunk, signal);
    if (!(isMarkdown || type.startsWith("image/") || type === "application/pdf"))
      return this.#renderDownloadPrompt();
    if (length > MAX_MEDIA_BYTES)
      return this.#renderDownloadPrompt("It is too large to show here.");

    const isComplete = chunk.bytes.byteLength === length;
    const { bytes } = isComplete ? chunk : await fetchChunk(this.#path, 0, signal, length);
    if (isMarkdown) return h("article", {}, renderDocument(new TextDecoder().decode(bytes)));
    const url = URL.createObjectURL(new Blob([bytes], { type }));
    if (type !== "application/pdf") return this.#renderImage(url);
    signal.addEventListener("abort", () => URL.revokeObjectURL(url));
    return h("iframe", { src: `${url}#navpanes=0&view=FitH`, title: getBaseName(this.#path) });
  }

  /** @param {string} url */
  async #renderImage(url) {
    const image = h("img", { src: url, alt: getBaseName(this.#path) });
    const isLoaded = await new Promise((resolve) => {
      image.onload = () => resolve(true);
      image.onerror = () => resolve(false);
    });
    // An image runs nothing, but an SVG's address opened in a tab would be a page of our origin.
    URL.revokeObjectURL(url);
    if (!isLoaded) return this.#renderDownloadPrompt("The browser cannot draw this image.");
    const caption = h("figcaption", {}, `${image.naturalWidth} × ${image.naturalHeight}`);
    return h("figure", {}, image, caption);
  }

  #renderDownloadPrompt(reason = "It is not text, an image or a PDF.") {
    const save = createButton([createIcon("download"), "Download it"], "primary", () =>
      this.#download(),
    );
    return createEmptyState("file", "No preview", reason, save);
  }

  /** @param {FileChunk} first @param {AbortSignal} signal */
  async #renderSource(first, signal) {
    const listing = new SourceView(this.#path);
    let total = first.size;
    const loadNextChunk = async () => {
      const chunk = await fetchChunk(this.#path, listing.bytesRead, signal);
      total = chunk.size;
      listing.append(chunk);
    };
    listing.append(first);
    // After a change on disk, as far as the user had read.
    while (listing.bytesRead < Math.min(total, this.#listing?.bytesRead ?? 0))
      await loadNextChunk();
    this.#listing = listing;

    const more = h("p", { class: "viewer-more" });
    const updateProgress = () => {
      more.hidden = listing.bytesRead >= total;
      setText(
        more,
        `${formatSize(listing.bytesRead)} of ${formatSize(total)}. More loads as you scroll.`,
      );
    };
    const extend = coalesceCalls(async () => {
      if (!more.hidden)
        await loadNextChunk().then(
          updateProgress,
          (error) => signal.aborted || showErrorToast(error),
        );
    }, signal);
    const observer = new IntersectionObserver(
      (entries) => entries.at(-1)?.isIntersecting && extend(),
      {
        root: this.#body,
        rootMargin: "0px 0px 600px",
      },
    );
    observer.observe(more);
    signal.addEventListener("abort", () => observer.disconnect());
    updateProgress();
    return h("div", { class: "viewer-text" }, listing.element, more);
  }

  /** A link in Markdown names a file, from this one's directory. @param {MouseEvent} event */
  #openLink(event) {
    const link = /** @type {Element} */ (event.target).closest("a[data-path]");
    const path = link?.getAttribute("data-path");
    if (!path) return;
    event.preventDefault();
    const parts = path.startsWith("/") ? [""] : getDirectory(this.#path).split("/");
    for (const part of path.split("/")) {
      if (part === "..") parts.pop();
      else if (part && part !== ".") parts.push(part);
    }
    openFile(parts.join("/"));
  }
}

/** Front matter is shown as the YAML that it is. @param {string} text */
const renderDocument = (text) =>
  renderMarkdown(text.replace(/^---\r?\n(\w[\w-]*:.*?\n)---\r?\n/s, "````yaml\n$1````\n"));

customElements.define("file-viewer", FileViewer);
windowKinds.set("file-viewer", {
  icon: "file",
  getHeading: ({ path }, state) => ({
    title: getBaseName(path),
    detail: getRelativePath(path, state).slice(0, -getBaseName(path).length - 1),
  }),
});
