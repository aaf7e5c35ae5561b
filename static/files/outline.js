/** Which directories of the workspace are open, and the rows that they make. */

import { ApiError, api } from "../api/client.js";
import { coalesceCalls } from "../state/refresh.js";
import { loadSetting, saveSetting } from "../state/storage.js";
import { getListingUrl } from "./paths.js";

/** @import {DirectoryEntry} from "../api/schema.d.ts" */

/**
 * @typedef {DirectoryEntry & {depth: number, position: number, siblings: number, note: string}} TreeRow
 */

/** The key of the workspace's roots. */
const ROOT_KEY = "";

/** Kept while another project's tab is chosen. @type {Map<string, DirectoryEntry[] | Error>} */
const listings = new Map();

export class TreeModel {
  /** @type {Record<string, boolean>} The directories that the user opened or closed. */
  #openOverrides = loadSetting("folders", {});
  /** @type {Map<string, () => void>} */
  #loaders = new Map();
  /** Paths that the last traversal visited, and that have been watched since. @type {Set<string>} */
  #visitedPaths = new Set();
  #getRoot;
  #onChange;
  #signal;

  /** @param {() => string} getRoot Open unless it was closed. @param {() => void} onChange @param {AbortSignal} signal */
  constructor(getRoot, onChange, signal) {
    this.#getRoot = getRoot;
    this.#onChange = onChange;
    this.#signal = signal;
  }

  get errorMessage() {
    const top = listings.get(ROOT_KEY);
    return top instanceof Error ? top.message : top?.length === 0 && "Add a project to see files.";
  }

  /** @param {string} path */
  isOpen(path) {
    return this.#openOverrides[path] ?? `${this.#getRoot()}/`.startsWith(`${path}/`);
  }

  /** @param {string} path */
  toggle(path) {
    const open = !this.isOpen(path);
    delete this.#openOverrides[path];
    if (open !== this.isOpen(path)) this.#openOverrides[path] = open;
    saveSetting("folders", this.#openOverrides);
    this.#onChange();
  }

  /** @param {string} path */
  loadDirectory(path) {
    const load =
      this.#loaders.get(path) ?? coalesceCalls(() => this.#fetchListing(path), this.#signal);
    this.#loaders.set(path, load);
    load();
  }

  /** Makes the next traversal load every directory again. */
  invalidate() {
    this.#visitedPaths.clear();
  }

  /** What is visible, top down, and the directories to watch. Loads those that were not watched. */
  listVisibleRows() {
    /** @type {TreeRow[]} */
    const rows = [];
    /** @type {string[]} */
    const directories = [];
    const watched = this.#visitedPaths;
    this.#visitedPaths = new Set();
    /** @param {string} path @param {number} depth */
    const visit = (path, depth) => {
      if (!watched.has(path)) this.loadDirectory(path);
      this.#visitedPaths.add(path);
      const items = listings.get(path);
      if (!Array.isArray(items)) return;
      if (path !== ROOT_KEY) directories.push(path);
      items.forEach((item, index) => {
        const open = item.folder && this.isOpen(item.path);
        const note = open ? describeListing(listings.get(item.path)) : "";
        rows.push({ ...item, depth, position: index + 1, siblings: items.length, note });
        if (open) visit(item.path, depth + 1);
      });
    };
    visit(ROOT_KEY, 0);
    return { rows, directories };
  }

  /** @param {string} path */
  async #fetchListing(path) {
    const listing = await api.get(getListingUrl(path)).catch((error) => error);
    if (listing instanceof ApiError && listing.status === 0 && listings.has(path)) return;
    listings.set(path, listing);
    this.#onChange();
  }
}

/** @param {DirectoryEntry[] | Error | undefined} listing */
function describeListing(listing) {
  if (!listing) return "loading";
  if (listing instanceof Error) return "unreadable";
  return listing.length ? "" : "empty";
}
