// A tool call: its input and its result.

import { h, setChildren } from "../ui/dom.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";
import { createDisclosure, createPreformatted } from "./fold.js";

/** @import {ToolCall} from "../api/schema.d.ts" */
/** @import {Row} from "./transcript.js" */

const MAX_EXPANDED_DIFF_LINES = 24;
const MAX_HIGHLIGHTED_DIFF_LINES = 2_000;

/** @param {ToolCall} call @returns {import("./rows.js").RowView} */
export function createToolRow(call) {
  const statusIcon = h("span", { class: "tool-mark", role: "img" });
  const outcome = h("span", { class: "tool-outcome" });
  const output = h("div");
  const lines = call.diff ? splitDiffLines(call.diff) : [];
  const summary = [
    statusIcon,
    h("b", { class: "tool-name truncate" }, call.name),
    h("code", { class: "truncate" }, call.title.slice(0, 300)),
    call.diff && renderDiffCounts(lines),
    outcome,
  ];
  const open = lines.length > 0 && lines.length <= MAX_EXPANDED_DIFF_LINES;
  const element = createDisclosure("tool", summary, () => [renderToolInput(call), output], open);
  element.classList.toggle("within", call.within !== null);
  /** @type {Row["result"] | null} */
  let renderedResult = null;
  return {
    element,
    update({ result }) {
      if (result === renderedResult) return;
      renderedResult = result;
      const toolResult = typeof result === "object" ? result : null;
      const status = toolResult ? (toolResult.failed ? "failed" : "done") : (result ?? "running");
      statusIcon.ariaLabel = element.dataset.outcome = String(status);
      if (toolResult && !toolResult.failed) setChildren(statusIcon, createIcon("check"));
      else
        setChildren(
          statusIcon,
          createStatusIcon(toolResult ? "error" : result ? "stopped" : "running"),
        );
      outcome.textContent = status === "failed" || status === "cut short" ? status : "";
      // A successful edit shows only its diff.
      if (toolResult && (toolResult.failed || !call.diff))
        setChildren(output, createPreformatted(toolResult.output || "No output"));
    },
  };
}

/** All that the call asks for, since a user may be approving it. @param {ToolCall} call */
export function renderToolInput({ diff, input }) {
  if (diff) return renderDiff(splitDiffLines(diff));
  const fields = Object.entries(input).sort(([a], [b]) => +(b === "command") - +(a === "command"));
  const lines = fields.map(([name, value]) => {
    const text = typeof value === "string" ? value : JSON.stringify(value, null, 2);
    const label = name === "command" ? "$ " : `${name}: `;
    const className = name === "description" ? "muted" : null;
    return h("div", { class: className }, h("span", { class: "field-name" }, label), text);
  });
  return lines.length ? createPreformatted(lines, "tool-input") : null;
}

/** Without the header that names the file. @param {string} diff */
export const splitDiffLines = (diff) =>
  diff
    .replace(/^--- .*\n\+\+\+ .*\n/, "")
    .replace(/\n$/, "")
    .split("\n");

/** @param {string[]} lines */
export function renderDiffCounts(lines) {
  const countLines = (/** @type {string} */ prefix) =>
    lines.filter((line) => line[0] === prefix).length;
  return h(
    "span",
    { class: "diff-counts" },
    h("span", { class: "is-ok" }, `+${countLines("+")}`),
    h("span", { class: "is-error" }, `−${countLines("-")}`),
  );
}

/** @param {string[]} lines */
export function renderDiff(lines) {
  /** @type {Record<string, string>} */
  const classNames = { "+": "added", "-": "removed", "@": "hunk" };
  const highlighted = lines.slice(0, MAX_HIGHLIGHTED_DIFF_LINES);
  const rest = lines.slice(MAX_HIGHLIGHTED_DIFF_LINES).join("\n");
  const rows = highlighted.map((line) => h("div", { class: classNames[line[0]] }, line || " "));
  return createPreformatted([...rows, rest && h("div", {}, rest)], "diff");
}
