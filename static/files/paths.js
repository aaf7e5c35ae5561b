/** Paths as the page shows and copies them. */

import { addCommands } from "../ui/commands.js";
import { showErrorToast, showToast } from "../ui/intents.js";

export const COPY_PATH_SHORTCUT = "Mod+Alt+C";

/** @param {string} path */
export const getBaseName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {string} path */
export const getDirectory = (path) => path.slice(0, path.lastIndexOf("/")) || "/";

/** @param {string} path */
export const getRawFileUrl = (path) => `/api/files/raw?${new URLSearchParams({ path })}`;

/** @param {string} path */
export const getListingUrl = (path) => `/api/files/tree?${new URLSearchParams({ path })}`;

/** From the root of the nearest project that holds it. @param {string} path @param {import("../state/types.js").State} state */
export function getRelativePath(path, { projects }) {
  const containingProjects = (projects ?? []).filter(({ root }) => path.startsWith(`${root}/`));
  return path.slice(Math.max(0, ...containingProjects.map(({ root }) => root.length + 1)));
}

/** `812 B`, `4.2 KB`, `310 MB`. @param {number} bytes */
export function formatSize(bytes) {
  const exponent = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 4);
  const value = bytes / 1000 ** exponent;
  return `${value.toFixed(exponent && value < 10 ? 1 : 0)} ${["B", "KB", "MB", "GB", "TB"][exponent]}`;
}

/** @param {string} path */
export async function copyPath(path) {
  if (!navigator.clipboard)
    return showErrorToast(`Copying needs HTTPS or localhost. It is ${path}`);
  await navigator.clipboard.writeText(path).then(() => showToast(`Copied ${path}`), showErrorToast);
}

// Only where a file has the focus: on some keyboards Ctrl+Alt+C types a letter.
const getFocusedPath = () =>
  document.activeElement?.closest("[data-file]")?.getAttribute("data-file");

addCommands([
  {
    id: "files.copy",
    title: "Copy the file's path",
    icon: "copy",
    keys: COPY_PATH_SHORTCUT,
    when: () => Boolean(getFocusedPath()),
    run: () => copyPath(getFocusedPath() ?? ""),
  },
]);
