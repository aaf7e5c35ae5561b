/** What an import would bring, file by file, and the dialog that imports into a project. */

import { api } from "../api/client.js";
import { renderInlineCode } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { showToast } from "../ui/intents.js";
import { createField } from "./agent-form.js";
import { openFormDialog } from "./form-dialog.js";

/** @import {ImportedItem, ImportReport} from "../api/schema.d.ts" */

/** @param {number} count @param {string} noun */
const pluralize = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** A list that scrolls, and so takes the focus. @param {string} label @param {HTMLElement[]} rows */
export const createRoster = (label, rows) =>
  h("ul", { class: "roster", "aria-label": label, tabindex: 0 }, rows);

/** @param {string} name @param {string} detail @param {string} suffix @param {string[]} notes */
export const createRosterRow = (name, detail, suffix, notes = []) =>
  h(
    "li",
    {},
    h("b", {}, name),
    h("span", {}, renderInlineCode(detail)),
    h("small", {}, suffix),
    notes.map((note) => h("p", { class: "field-note warning" }, renderInlineCode(note))),
  );

/** @param {ImportReport} report */
export function renderImportPreview({ agents, skipped, orchestrator, warnings, ...report }) {
  // Agents with notes come first, or they would be lost among hundreds.
  const rows = agents
    .toSorted((a, b) => +!a.notes.length - +!b.notes.length)
    .map(({ id, engine, permission, tools, notes }) => {
      const toolList = tools ? tools.join(", ") || "No tools" : "All tools";
      return createRosterRow(id, toolList, `${engine} · ${permission}`, notes);
    });
  /** @param {string} noun @param {ImportedItem[]} items */
  const renderNames = (noun, items, prefix = "") =>
    items.length > 0 &&
    h(
      "p",
      { class: "imported" },
      h("b", {}, `${pluralize(items.length, noun)}: `),
      items.map(({ name }) => prefix + name).join(", "),
    );
  const skippedRows = skipped.map(({ file, reason }) =>
    h("li", { class: "skipped" }, h("b", {}, file), h("span", {}, renderInlineCode(reason))),
  );
  const suffix = skippedRows.length ? `; ${pluralize(skippedRows.length, "file")} skipped` : "";
  return [
    h("p", {}, h("b", {}, pluralize(agents.length, "agent")), ` under ${orchestrator}${suffix}`),
    rows.length > 0 && createRoster("Agents to import", rows),
    renderNames("skill", report.skills),
    renderNames("workflow", report.workflows, "/"),
    renderNames("rule", report.rules),
    skippedRows.length > 0 && h("p", {}, h("b", {}, "Skipped")),
    skippedRows.length > 0 && createRoster("Skipped files", skippedRows),
    ...warnings.map((warning) =>
      h("p", { class: "field-note warning" }, renderInlineCode(warning)),
    ),
    h("p", { class: "field-note" }, "The files stay where they are, and remain the source."),
  ];
}

/** @param {string} root The project's directory. */
export function openImportDialog(root) {
  const input = h("input", { class: "input", spellcheck: "false", placeholder: ".claude" });
  const outcome = h("div", { class: "form", role: "status" });
  /** @type {ImportReport | undefined} */
  let report;

  /** @param {ImportReport} [next] */
  function showReport(next) {
    report = next;
    const hint =
      "A directory of agent files. Blank looks in the project's .claude, .agent and others.";
    setChildren(outcome, next ? renderImportPreview(next) : h("p", { class: "field-note" }, hint));
    setText(confirm, next ? "Import" : "Preview");
  }

  async function submit() {
    const typed = input.value;
    const body = { root, path: typed.trim() || "." };
    if (!report) {
      const preview = await api.post("/api/imports/preview", body);
      if (typed !== input.value) return;
      showReport(preview);
      cancel.focus(); // a second Enter must not allow what nobody has read
      return;
    }
    const result = await api
      .post("/api/imports", { ...body, digest: report.digest })
      .catch((error) => {
        showReport();
        throw error;
      });
    dialog.close();
    showToast(`Imported ${pluralize(result.report.agents.length, "agent")}`);
  }

  const body = [createField("From", input), outcome];
  const { dialog, confirm, cancel } = openFormDialog({
    title: "Import agents",
    body,
    action: "",
    submit,
  });
  input.addEventListener("input", () => report && showReport());
  showReport();
  input.focus();
}
