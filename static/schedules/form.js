/** The form for a new schedule, which previews its next runs. */

import { api, getProjectPath } from "../api/client.js";
import { postOnce } from "../api/idempotency.js";
import { createField } from "../editing/agent-form.js";
import { openFormDialog } from "../editing/form-dialog.js";
import { getState } from "../state/store.js";
import { createSegmentedControl, renderInlineCode } from "../ui/components.js";
import { h, setChildren } from "../ui/dom.js";

const TIMING_LABELS = { every: "Repeat", in: "Once", cron: "Cron", goal: "Until a goal" };

/** @param {string} value @param {string} [placeholder] */
const createInput = (value, placeholder) => h("input", { class: "input", value, placeholder });

const dateTimeFormat = new Intl.DateTimeFormat([], {
  weekday: "short",
  day: "numeric",
  month: "short",
  hour: "numeric",
  minute: "2-digit",
});

/** @param {import("../api/schema.d.ts").SchedulePreview} preview */
function renderPreview({ when, next_runs }) {
  const times = next_runs.map((timestamp) =>
    h("time", { class: "badge" }, dateTimeFormat.format(new Date(timestamp))),
  );
  return h(
    "div",
    {},
    `${when}. Next, by your clock:`,
    h("div", { class: "schedule-times" }, times),
  );
}

/** @param {string} project */
export function openScheduleDialog(project) {
  const team = [...(getState().agents.get(project)?.values() ?? [])];
  const rootAgent = team.find(({ parents }) => !parents.length);
  const agent = h(
    "select",
    { class: "input" },
    team.map(({ id }) => new Option(id, id, false, id === rootAgent?.id)),
  );
  const prompt = h("textarea", { class: "input", required: true });
  const [every, delay, cron] = [createInput("30m"), createInput("2h"), createInput("0 9 * * 1-5")];
  const zone = createInput(Intl.DateTimeFormat().resolvedOptions().timeZone);
  const max = createInput("");
  const precondition = createInput("", "Optional: a command that must succeed");
  const row = h("div", { class: "form-row" });
  const preview = h("div", { class: "field-note", role: "status" });
  let kind = "every";
  let latestRequestId = 0;

  function getTiming() {
    if (kind === "in") return { in: delay.value };
    if (kind === "cron") return { cron: cron.value, timezone: zone.value, max: max.value };
    return { every: every.value, max: max.value, until: kind === "goal" ? "goal" : null };
  }

  async function updatePreview() {
    const requestId = ++latestRequestId;
    const content = await api
      .post("/api/schedules/preview", getTiming())
      .then(renderPreview, (error) =>
        h("p", { class: "chat-problem" }, renderInlineCode(error.message)),
      );
    if (requestId === latestRequestId) setChildren(preview, content);
  }

  /** @param {string} selectedKind */
  function selectKind(selectedKind) {
    kind = selectedKind;
    max.placeholder = kind === "goal" ? "48" : "No limit";
    setChildren(
      row,
      kind === "in" && createField("After", delay),
      kind === "cron" && [createField("Cron line", cron), createField("Time zone", zone)],
      (kind === "every" || kind === "goal") && createField("Every", every),
      kind !== "in" && createField("Runs at most", max),
    );
    updatePreview();
  }

  async function submit() {
    const task = {
      agent: agent.value,
      prompt: prompt.value,
      precondition: precondition.value.trim() || null,
    };
    await postOnce(`${getProjectPath(project)}/schedules`, { ...task, ...getTiming() });
    dialog.close();
  }

  const body = [
    createField("Agent", agent),
    createField("Task", prompt),
    createSegmentedControl("When", TIMING_LABELS, kind, selectKind),
    row,
    preview,
    createField("Precondition", precondition),
  ];
  const { dialog } = openFormDialog({ title: "New schedule", body, action: "Schedule", submit });
  dialog.classList.add("schedule-form");
  row.addEventListener("input", updatePreview);
  selectKind(kind);
  prompt.focus();
}
