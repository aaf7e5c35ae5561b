/** Reading a file in chunks, and showing text with line numbers. */

import { ApiError, sendRequest } from "../api/client.js";
import { h } from "../ui/dom.js";
import { getBaseName, getRawFileUrl } from "./paths.js";

/** @typedef {{bytes: ArrayBuffer, type: string, size: number, version: string}} FileChunk */

export const CHUNK_BYTES = 256 * 1024;
const MAX_HIGHLIGHT_LENGTH = 120_000;

/** @param {string} path @param {number} from @param {AbortSignal} signal @returns {Promise<FileChunk>} */
export async function fetchChunk(path, from, signal, length = CHUNK_BYTES) {
  const range = { Range: `bytes=${from}-${from + length - 1}` };
  try {
    const response = await sendRequest(getRawFileUrl(path), {
      headers: range,
      cache: "no-store",
      signal,
    });
    const getHeader = (/** @type {string} */ name) => response.headers.get(name) ?? "";
    return {
      bytes: await response.arrayBuffer(),
      type: getHeader("Content-Type").split(";")[0],
      size: Number(getHeader("Content-Range").split("/")[1] ?? getHeader("Content-Length")),
      version: getHeader("ETag"),
    };
  } catch (error) {
    // An empty file has no first byte to ask for.
    if (!(error instanceof ApiError && error.status === 416)) throw error;
    return { bytes: new ArrayBuffer(0), type: "text/plain", size: from, version: "empty" };
  }
}

/** A long file's last lines. Their numbers are unknown. @param {string} path @param {number} size @param {AbortSignal} signal */
export async function renderLastLines(path, size, signal) {
  const { bytes } = await fetchChunk(path, size - CHUNK_BYTES, signal);
  const text = new TextDecoder().decode(bytes).replace(/^.*\r?\n(?!$)/, "");
  return h("div", { class: "listing last-lines" }, h("pre", {}, h("code", {}, text)));
}

/** Numbered lines. Each chunk is a block that the browser skips while it is off screen. */
export class SourceView {
  element = h("div", { class: "listing" });
  /** How many bytes it holds. */
  bytesRead = 0;
  #decoder = new TextDecoder();
  #remainder = "";
  #line = 1;
  #midLine = false;
  #path;

  /** @param {string} path */
  constructor(path) {
    this.#path = path;
  }

  /** @param {FileChunk} chunk */
  append({ bytes, size }) {
    const isFirst = this.bytesRead === 0;
    this.bytesRead += bytes.byteLength;
    const isLast = this.bytesRead >= size;
    const decoded = this.#remainder + this.#decoder.decode(bytes, { stream: !isLast });
    const splitIndex = (!isLast && decoded.lastIndexOf("\n") + 1) || decoded.length;
    const text = decoded.slice(0, splitIndex).replaceAll("\r\n", "\n");
    this.#remainder = decoded.slice(splitIndex);

    const count = text.replace(/\n$/, "").split("\n").length;
    const numbers = Array.from({ length: count }, (_, offset) => String(this.#line + offset));
    if (this.#midLine) numbers[0] = "…";
    this.#midLine = !text.endsWith("\n");
    this.#line += count - Number(this.#midLine);
    const code = h("code", {}, text);
    const gutter = h("pre", { class: "gutter", "aria-hidden": "true" }, numbers.join("\n"));
    const block = h("div", {}, gutter, h("pre", {}, code));
    block.style.setProperty("--lines", String(count));
    this.element.style.setProperty("--digits", String(String(this.#line).length));
    this.element.append(block);
    if (isFirst && isLast && text.length <= MAX_HIGHLIGHT_LENGTH) highlightSource(code, this.#path);
  }
}

/** @param {HTMLElement} code @param {string} path */
async function highlightSource(code, path) {
  const { default: highlighter } = await import("../vendor/highlight/highlight.js");
  const language = getBaseName(path).split(".").at(-1) ?? "";
  if (!highlighter.getLanguage(language)) return;
  const options = { language, ignoreIllegals: true };
  code.innerHTML = highlighter.highlight(code.textContent, options).value;
}
