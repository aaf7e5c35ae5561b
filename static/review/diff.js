/** Renders a git diff as one collapsible section per file. */

import { createDisclosure } from "../chat/fold.js";
import { renderDiff, renderDiffCounts } from "../chat/tool.js";
import { h } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";

const MAX_EXPANDED_LINES = 400; // of all files together

/** git quotes an unusual name as C does. @param {string} name */
function unquotePath(name) {
  if (!name.startsWith('"')) return name;
  const escaped = name
    .slice(1, -1)
    .replaceAll("%", "%25")
    .replaceAll("+", "%2B")
    .replaceAll("&", "%26")
    .replace(/\\([0-7]{3}|.)/g, (_, code) =>
      code.length === 3
        ? `%${Number.parseInt(code, 8).toString(16).padStart(2, "0")}`
        : code === "t"
          ? "\t"
          : code,
    );
  return new URLSearchParams(`name=${escaped}`).get("name") ?? name;
}

/** @param {string} part What follows one `diff --git `. */
function parseFileDiff(part) {
  const allLines = part.replace(/\n$/, "").split("\n");
  const hunkIndex = allLines.findIndex((line) => line.startsWith("@@"));
  const head = hunkIndex < 0 ? allLines : allLines.slice(0, hunkIndex);
  /** @param {string} prefix */
  const getHeaderField = (prefix) =>
    head.find((line) => line.startsWith(prefix))?.slice(prefix.length);
  const renamed = getHeaderField("rename to ");
  // Unless it was renamed, the first line is the same name twice, spaces and all.
  const path = renamed
    ? unquotePath(renamed)
    : unquotePath(head[0].slice((head[0].length + 1) / 2)).replace(/^b\//, "");
  const note = [
    getHeaderField("new file") && "new",
    getHeaderField("deleted file") && "deleted",
    renamed && `was ${unquotePath(getHeaderField("rename from ") ?? "")}`,
    getHeaderField("new mode") && "mode changed",
    getHeaderField("Binary files") && "binary",
  ];
  return {
    path,
    note: note.filter(Boolean).join(", "),
    lines: hunkIndex < 0 ? [] : allLines.slice(hunkIndex),
  };
}

/** @param {string} diff @param {string[]} conflicts */
export function renderFileDiffs(diff, conflicts) {
  let remainingLines = MAX_EXPANDED_LINES;
  return diff
    .split(/(?:^|(?<=\n))diff --git /)
    .slice(1)
    .map(parseFileDiff)
    .map(({ path, note, lines }) => {
      const open = lines.length > 0 && lines.length <= remainingLines;
      if (open) remainingLines -= lines.length;
      const summary = [
        createIcon("file"),
        h("code", { class: "truncate", title: path }, path),
        conflicts.includes(path) && h("span", { class: "fact is-error" }, "conflict"),
        h("span", { class: "faint truncate" }, note),
        lines.length > 0 && renderDiffCounts(lines),
      ];
      const body = () =>
        lines.length ? renderDiff(lines) : h("p", { class: "rendered faint" }, "No lines to show.");
      return h("div", { class: "file-fold" }, createDisclosure("", summary, body, open));
    });
}
