/** What the palette offers, and how it matches what is typed. */

import { api, getProjectPath } from "../api/client.js";
import { openEditAgentDialog, openRemoveAgentDialog } from "../editing/change-agent.js";
import { getBaseName } from "../files/paths.js";
import { openSearch } from "../search/search.js";
import { getState } from "../state/store.js";
import { formatShortcut, getAvailableCommands } from "../ui/commands.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";
import { openChat, openFile, showProject } from "../ui/intents.js";

/**
 * @typedef {object} PaletteEntry
 * @property {string} group
 * @property {string} label
 * @property {() => Element} createIcon
 * @property {() => unknown} run
 * @property {string} [detail]
 * @property {string} [keys]
 * @property {boolean} [rare] Offered only once something is typed.
 */

const MAX_GROUP_ENTRIES = 8;

/** All entries except files, from the current state. @param {string} current The project in front. @returns {PaletteEntry[]} */
export function getLocalEntries(current) {
  const { projects, agents } = getState();
  const ordered = (projects ?? []).toSorted(
    (a, b) => +(b.slug === current) - +(a.slug === current),
  );
  return [
    ...ordered.flatMap(({ slug, name }) =>
      [...(agents.get(slug)?.values() ?? [])].map(({ id, role, status }) => ({
        group: "Agents",
        label: id,
        detail: [slug !== current && name, role].filter(Boolean).join(" · "),
        rare: slug !== current,
        createIcon: () => createStatusIcon(status),
        run: () => openChat(slug, id),
      })),
    ),
    ...ordered.slice(1).map(({ slug, name, root }) => ({
      group: "Projects",
      label: name,
      detail: root,
      createIcon: () => createIcon("diamond"),
      run: () => showProject(slug),
    })),
    ...getAvailableCommands()
      .filter(({ id }) => id !== "palette")
      .sort((a, b) => a.title.localeCompare(b.title))
      .map(({ title, keys, icon: name, run }) => ({
        group: "Commands",
        label: title,
        keys: keys && formatShortcut(keys),
        createIcon: () => createIcon(name),
        run,
      })),
    ...[...(agents.get(current)?.keys() ?? [])].flatMap((id) =>
      /** @type {const} */ ([
        ["Edit", "edit", openEditAgentDialog],
        ["Remove", "trash", openRemoveAgentDialog],
      ]).map(([verb, name, openDialog]) => ({
        group: "Commands",
        label: `${verb} ${id}`,
        rare: true,
        createIcon: () => createIcon(name),
        run: () => openDialog(current, id),
      })),
    ),
  ];
}

/** @param {string} slug @param {string} q @param {AbortSignal} signal @returns {Promise<PaletteEntry[]>} */
export async function fetchFileEntries(slug, q, signal) {
  const root = getState().projects?.find((project) => project.slug === slug)?.root;
  /** @type {string[]} */
  const paths = await api.get(
    `${getProjectPath(slug)}/files?${new URLSearchParams({ q })}`,
    signal,
  );
  return paths.slice(0, 2 * MAX_GROUP_ENTRIES).map((path) => ({
    group: "Files",
    label: getBaseName(path),
    detail: path.slice(0, -getBaseName(path).length - 1),
    createIcon: () => createIcon("file"),
    run: () => openFile(`${root}/${path}`),
  }));
}

/** @param {string} query @returns {PaletteEntry} */
export const createSearchEntry = (query) => ({
  group: "Conversations",
  label: `Search for “${query}”`,
  createIcon: () => createIcon("search"),
  run: () => openSearch(query),
});

/** The match score of `entry`, or 0 unless all `words` match. @param {PaletteEntry} entry @param {string[]} words */
function scoreEntry({ label, detail = "" }, words) {
  const name = label.toLowerCase();
  const parts = name.split(/[^\p{L}\p{N}]+/u);
  const initials = parts.map((part) => part[0]).join("");
  /** @type {number[]} */
  const scores = words.map((word) => {
    if (name === word) return 6;
    if (name.startsWith(word)) return 5;
    if (parts.some((part) => part.startsWith(word))) return 4;
    if (name.includes(word) || initials.startsWith(word)) return 2;
    return detail.toLowerCase().includes(word) ? 1 : 0;
  });
  return scores.includes(0) ? 0 : scores.reduce((sum, score) => sum + score, 0);
}

/** By group, with the best match first. @param {PaletteEntry[]} entries @param {string} query */
export function filterEntries(entries, query) {
  const words = query.toLowerCase().split(/\s+/);
  const matches = query
    ? entries
        .map((entry) => ({ entry, score: scoreEntry(entry, words) }))
        .filter(({ score }) => score > 0)
        .sort((a, b) => b.score - a.score)
        .map(({ entry }) => entry)
    : entries.filter(({ rare }) => !rare);
  return [...new Set(matches.map(({ group }) => group))].flatMap((name) =>
    matches
      .filter(({ group }) => group === name)
      .slice(0, !query && name === "Commands" ? undefined : MAX_GROUP_ENTRIES),
  );
}
