/** One schedule in the dropdown. It is updated in place, so focus and an open history survive. */

import { api } from "../api/client.js";
import { postOnce } from "../api/idempotency.js";
import { createDisclosure } from "../chat/fold.js";
import { getStateLabel } from "../chat/labels.js";
import { toPlainLine } from "../chat/markdown/plain.js";
import { openConversation } from "../chat/progress.js";
import { getState } from "../state/store.js";
import { createButton, createConfirmButton, renderInlineCode } from "../ui/components.js";
import { h, setChildren, setText } from "../ui/dom.js";
import { formatCount, formatDuration, formatTime, getTaskStatus } from "../ui/format.js";
import { createStatusIcon } from "../ui/icons.js";
import { showErrorToast } from "../ui/intents.js";

/** @import {Schedule, Task, TaskState} from "../state/types.js" */
/** @typedef {import("../api/schema.d.ts").ScheduleRun & {state: TaskState}} ScheduleRun */

const SECONDS_PER_DAY = 86_400;

export class ScheduleRow extends HTMLElement {
  #badge = h("span", { class: "badge" });
  #note = h("p", { class: "schedule-note" });
  #historyLabel = h("span");
  #runs = h("div");
  #history = createDisclosure("", [this.#historyLabel], () => this.#runs);
  #runButton = createConfirmButton("Run now", "small", () => this.#postAction("run"));
  #pauseButton = createButton("", "small", () =>
    this.#postAction(this.#schedule.state === "paused" ? "resume" : "pause"),
  );
  #deleteButton = createConfirmButton("Delete", "ghost small", () => this.#confirmDelete());
  #schedule;
  #path;
  /** @type {Task | undefined} */
  #task;

  /** @param {Schedule} schedule @param {string} selectedProject The slug of the selected tab. */
  constructor(schedule, selectedProject) {
    super();
    const { id, project, agent, title, when, precondition } = schedule;
    this.#schedule = schedule;
    this.#path = `/api/schedules/${id}`;
    this.role = "listitem";
    this.#history.addEventListener("toggle", () => this.#loadHistory());
    this.#deleteButton.addEventListener("blur", () => setText(this.#deleteButton, "Delete"));
    setChildren(
      this,
      h("div", { class: "schedule-line" }, h("b", { title }, title), this.#badge),
      h(
        "p",
        { class: "muted" },
        `${project === selectedProject ? "" : `${project} · `}${agent} · ${when}`,
      ),
      precondition && h("p", { class: "muted" }, "Only if ", h("code", {}, precondition)),
      this.#note,
      this.#history,
      h(
        "div",
        { class: "schedule-actions" },
        this.#runButton,
        this.#pauseButton,
        this.#deleteButton,
      ),
    );
  }

  /** Also called every second. @param {Task | undefined} task The unfinished run. */
  render(task) {
    const schedule = getState().schedules.get(this.#schedule.id) ?? this.#schedule;
    const { state, note, next, runs } = schedule;
    const hasChanged = schedule !== this.#schedule || task !== this.#task;
    this.#schedule = schedule;
    this.#task = task;
    setText(this.#badge, task ? getStateLabel(task) : formatScheduleState(schedule));
    this.#badge.title = next && state === "active" ? `Next: ${formatTime(next)}` : "";
    setText(this.#historyLabel, `History · ${formatCount(runs, "run")}`);
    setText(this.#pauseButton, state === "paused" ? "Resume" : "Pause");
    this.#runButton.hidden = this.#pauseButton.hidden = state === "done";
    this.#runButton.disabled = !getState().isSchedulerEnabled || task !== undefined;
    this.#note.hidden = !note;
    if (hasChanged || !this.#note.firstChild) setChildren(this.#note, renderInlineCode(note));
    if (hasChanged) this.#loadHistory();
  }

  /** @param {string} action */
  #postAction(action) {
    postOnce(`${this.#path}/${action}`).catch(showErrorToast);
  }

  #confirmDelete() {
    const isConfirmed =
      this.#schedule.state === "done" || this.#deleteButton.textContent !== "Delete";
    if (isConfirmed) api.delete(this.#path).catch(showErrorToast);
    else setText(this.#deleteButton, "Delete for good?");
  }

  async #loadHistory() {
    if (!this.#history.open) return;
    const requestedSchedule = this.#schedule;
    /** @type {ScheduleRun[]} */
    const runs = await api.get(`${this.#path}/runs`).catch((error) => {
      showErrorToast(error);
      return [];
    });
    if (requestedSchedule !== this.#schedule) return;
    const rows = runs.map((run) => this.#createRunRow(run));
    setChildren(this.#runs, rows.length ? rows : h("p", { class: "faint" }, "It has not run yet."));
  }

  /** @param {ScheduleRun} run */
  #createRunRow({ at, state, text, task, conversation }) {
    const currentTask = getState().unfinishedTasks.get(task ?? "") ?? { state, reason: null };
    const summary = state === "ok" ? toPlainLine(text) : text;
    const openRun = () => {
      /** @type {HTMLElement | null} */ (this.closest("[popover]"))?.hidePopover();
      openConversation({ ...this.#schedule, conversation });
    };
    return h(
      conversation ? "button" : "div",
      {
        class: "schedule-run",
        title: summary,
        ...(conversation && { type: "button", onclick: openRun }),
      },
      createStatusIcon(getTaskStatus(currentTask)),
      h("time", { class: "muted" }, formatTime(at)),
      h("span", { class: "truncate" }, getStateLabel(currentTask), summary && `: ${summary}`),
    );
  }
}
customElements.define("schedule-row", ScheduleRow);

/** @param {Schedule} schedule */
function formatScheduleState({ state, next }) {
  if (state !== "active" || !next) return state === "paused" ? "Paused" : "Finished";
  if (!getState().isSchedulerEnabled) return "Switched off";
  const remainingSeconds = Math.ceil(next - Date.now() / 1000);
  if (remainingSeconds <= 0) return "Due";
  const days = Math.floor(remainingSeconds / SECONDS_PER_DAY);
  if (days) return `in ${days}d ${Math.floor((remainingSeconds % SECONDS_PER_DAY) / 3600)}h`;
  return `in ${remainingSeconds < 10 ? `${remainingSeconds}s` : formatDuration(remainingSeconds)}`;
}
