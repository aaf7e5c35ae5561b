/** `+ agent`: its fields, then its files, and only then is anything written. */

import { api, getProjectPath } from "../api/client.js";
import { postOnce } from "../api/idempotency.js";
import { getStateLabel } from "../chat/labels.js";
import { createQuestionCard } from "../chat/question-card.js";
import { getState, watchState } from "../state/store.js";
import { createButton, createKeyedList, createSegmentedControl } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";
import { showErrorToast, showToast } from "../ui/intents.js";
import { AgentForm, createFieldGroup } from "./agent-form.js";
import { DraftTracker } from "./drafting.js";
import { FilePreview, getFileState } from "./file-preview.js";
import { openFormDialog } from "./form-dialog.js";
import { openImportDialog } from "./import-preview.js";

/**
 * `basis` is what the files were drafted from.
 * @typedef {{fields: import("./agent-form.js").AgentFields, by: string, basis?: string,
 *   files?: import("./file-preview.js").FileSources}} AgentDraft
 */

/** What was closed without Cancel, by project, for the next time. @type {Map<string, AgentDraft>} */
const savedDrafts = new Map();

/** @param {string} slug @param {string} [parent] */
export function openAddAgentDialog(slug, parent) {
  const team = [...(getState().agents.get(slug)?.values() ?? [])];
  const lead = team.find(({ id, parents }) => (parent ? id === parent : !parents.length));
  const fields = {
    id: "",
    role: "",
    model: lead?.engine ?? "claude",
    engine_model: "",
    effort: "",
    permission: "edit",
    parents: lead ? [lead.id] : [],
  };
  const draft = savedDrafts.get(slug) ?? { fields, by: "parent" };
  if (parent) draft.fields.parents = [parent];
  new AddAgentDialog(slug, draft).open();
}

class AddAgentDialog {
  #authorField = h("div");
  #details = h("div", { class: "form" });
  #review = h("div", { class: "form" });
  #status = h("div", { class: "draft-status", role: "status" });
  #questions = h("div", { class: "form" });
  #backButton = createButton("Back", "ghost back", () => this.#showStep(false));
  #stopButton = createButton([createIcon("stop"), "Stop"], "small", () =>
    this.#tracker?.stop().catch(this.#ui.problem.show),
  );
  #retryButton = createButton([createIcon("retry"), "Ask again"], "small", () => {
    this.#agentDraft.basis = undefined;
    this.#ui.attempt(() => this.#requestDraft());
  });
  #showQuestions = createKeyedList(this.#questions, ({ id }) => id, createQuestionCard);
  /** @type {DraftTracker | undefined} */
  #tracker;
  /** @type {FilePreview | undefined} */
  #preview;
  /** @type {HTMLElement | undefined} */
  #importButton;
  #slug;
  #agentDraft;
  #form;
  #ui;

  /** @param {string} slug @param {AgentDraft} draft */
  constructor(slug, draft) {
    this.#slug = slug;
    this.#agentDraft = draft;
    this.#form = new AgentForm(slug, draft.fields, {
      isNew: true,
      changed: () => this.#showAuthorField(),
    });
    this.#ui = openFormDialog({
      title: "Add an agent",
      body: [setChildren(this.#details, this.#form.element, this.#authorField), this.#review],
      action: "",
      submit: () => (this.#review.hidden ? this.#requestDraft() : this.#createAgent()),
    });
  }

  open() {
    const { dialog, cancel } = this.#ui;
    const controller = new AbortController();
    const root = getState().projects?.find(({ slug }) => slug === this.#slug)?.root ?? "";
    const importButton = createButton("Import files…", "ghost back", () => {
      dialog.addEventListener("close", () => openImportDialog(root));
      dialog.close();
    });
    this.#importButton = importButton;
    cancel.before(this.#backButton, importButton);
    this.#showAuthorField();
    this.#showStep(false);
    watchState(
      (state) => state.questions,
      () => this.#showDraft(),
      controller.signal,
    );
    dialog.addEventListener("close", () => {
      controller.abort();
      this.#tracker?.stop().catch(showErrorToast);
      const { id, role } = this.#agentDraft.fields;
      if (dialog.returnValue || !(id || role)) savedDrafts.delete(this.#slug);
      else savedDrafts.set(this.#slug, this.#agentDraft);
    });
  }

  /** The first parent, if it has a model to write with. */
  get #author() {
    if (this.#agentDraft.fields.preset) return undefined; // a specialist brings its own instructions
    const parent = getState().agents.get(this.#slug)?.get(this.#agentDraft.fields.parents[0]);
    return parent?.scripted ? undefined : parent?.id;
  }

  #showAuthorField() {
    const author = this.#author;
    const note = h("p", { class: "field-note" });
    const selectAuthor = (/** @type {string} */ by) => {
      this.#agentDraft.by = by;
      updateNote();
    };
    const updateNote = () =>
      setText(
        note,
        author && this.#agentDraft.by === "parent"
          ? `${author} takes one turn to write them from what it knows of the project.`
          : "They start from the template, and you can edit them next.",
      );
    const choices = { parent: `Written by ${author}`, template: "From the template" };
    const choice = author
      ? [createSegmentedControl("Its files", choices, this.#agentDraft.by, selectAuthor)]
      : [];
    setChildren(this.#authorField, createFieldGroup("Its instructions and notes", ...choice, note));
    updateNote();
  }

  /** @param {boolean} review */
  #showStep(review) {
    const { dialog, confirm, problem } = this.#ui;
    this.#details.hidden = review;
    this.#importButton?.toggleAttribute("hidden", review);
    this.#review.hidden = this.#backButton.hidden = !review;
    dialog.classList.toggle("wide", review);
    setText(confirm, review ? `Create ${this.#agentDraft.fields.id}` : "Preview its files");
    problem.show();
    this.#showDraft();
    (review ? this.#review.querySelector("textarea") : this.#form.first)?.focus();
  }

  async #requestDraft() {
    const draft = this.#agentDraft;
    const { fields } = draft;
    const author = draft.by === "parent" ? this.#author : undefined;
    const basis = JSON.stringify([fields.id, fields.role, fields.preset, fields.parents, author]);
    if (basis !== draft.basis) {
      await this.#tracker?.stop();
      const tracker = new DraftTracker(() => tracker === this.#tracker && this.#showDraft());
      const body = { ...this.#getNonEmptyFields(), by: author ? "parent" : "template" };
      const path = `${getProjectPath(this.#slug)}/drafts`;
      const { files, kept, task } = await postOnce(path, body).catch((error) => {
        tracker.stop();
        throw error;
      });
      // What was typed follows a file to the directory of a new id.
      const edits = [...(draft.files?.typed ?? [])].filter(
        ([filePath, text]) => text !== draft.files?.templates[filePath],
      );
      const typed = new Map(
        edits.map(([filePath, text]) => [filePath.replace(/^[^/]*/, () => fields.id), text]),
      );
      draft.files = { templates: files, kept, typed, written: new Map(), author: author ?? "" };
      draft.basis = basis;
      this.#tracker = tracker;
      if (task) tracker.trackTask(task);
      if (!task || !this.#ui.dialog.open) await tracker.stop();
    }
    this.#preview = draft.files && new FilePreview(draft.files);
    const head = h(
      "div",
      { class: "draft-head" },
      this.#status,
      this.#stopButton,
      this.#retryButton,
    );
    setChildren(this.#review, head, this.#questions, this.#preview?.element);
    this.#showStep(true);
  }

  #showDraft() {
    const { files } = this.#agentDraft;
    const { task, isActive: active = false } = this.#tracker ?? {};
    if (files && task && this.#tracker) files.written = this.#tracker.files;
    this.#ui.confirm.disabled = active && !this.#review.hidden;
    if (!files) return;
    if (!active && document.activeElement === this.#stopButton) this.#ui.confirm.focus();
    this.#stopButton.hidden = !active;
    this.#retryButton.hidden = active || !files.author;
    this.#preview?.render(active);
    const questions = [...getState().questions.values()].filter((open) => open.task === task?.id);
    this.#questions.hidden = !this.#showQuestions(questions).length;
    const text = describeProgress(files, task, active);
    if (this.#status.textContent === text) return;
    const icon = active
      ? createStatusIcon("running")
      : task?.error
        ? createStatusIcon("error")
        : createIcon("info");
    setChildren(this.#status, icon, h("span", {}, text));
  }

  #getNonEmptyFields() {
    return Object.fromEntries(
      Object.entries(this.#agentDraft.fields).filter(([, value]) => value !== ""),
    );
  }

  async #createAgent() {
    const { files, fields } = this.#agentDraft;
    if (!files) return;
    const paths = Object.keys(files.templates).filter((path) => !files.kept.includes(path));
    const texts = Object.fromEntries(paths.map((path) => [path, getFileState(files, path).text]));
    await api.post(`${getProjectPath(this.#slug)}/agents`, {
      ...this.#getNonEmptyFields(),
      files: texts,
    });
    this.#ui.dialog.close("done");
    showToast(`Added ${fields.id}`);
  }
}

/** @param {import("./file-preview.js").FileSources} files @param {import("../state/types.js").Task | undefined} task @param {boolean} active */
function describeProgress({ author, templates, written }, task, active) {
  if (active && task?.state === "queued") return `${author} is busy, and will write them next.`;
  if (active && task?.state === "waiting") return `${author}: ${getStateLabel(task)}.`;
  if (active) return `${author} is writing the files.`;
  const edit = "Nothing is written until you create the agent.";
  if (!task) return `Edit any of these files. ${edit}`;
  const paths = Object.keys(templates);
  const count = paths.filter((path) => written.has(path)).length;
  if (count === paths.length) return `${author} wrote these. Edit any of them. ${edit}`;
  const cause = task.error ? ` ${task.error}` : "";
  return `${author} wrote ${count} of ${paths.length}, and the template serves for the rest.${cause}`;
}
