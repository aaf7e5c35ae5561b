// Renders each type of conversation row.

import { postOnce } from "../api/idempotency.js";
import { createReportCard } from "../review/report.js";
import { getState, watchState } from "../state/store.js";
import { renderInlineCode } from "../ui/components.js";
import { h, setChildren } from "../ui/dom.js";
import {
  formatCost,
  formatDuration,
  formatTime,
  formatTokens,
  getTaskStatus,
  sumTokens,
} from "../ui/format.js";
import { createIcon, createIconButton } from "../ui/icons.js";
import { openFile, openTimeline } from "../ui/intents.js";
import { createGuardedAction, createTaskButton, getTaskPath } from "./actions.js";
import { createAttachmentPreview } from "./attachments.js";
import { createCopyButton } from "./copy.js";
import { createRunCard } from "./dispatch-card.js";
import { createDisclosure, createPreformatted } from "./fold.js";
import { getEngineLabel, getStateLabel, hasReport } from "./labels.js";
import { renderMarkdown } from "./markdown/markdown.js";
import { ReplyView } from "./reply.js";
import { createToolRow } from "./tool.js";

/** @import {Child} from "../ui/dom.js" */
/** @import {IconName} from "../ui/icons.js" */
/** @import {Message, Notice, Question, Retry, TurnEnded} from "../api/schema.d.ts" */
/** @import {State, Task} from "../state/types.js" */
/** @import {MessageStream} from "../state/conversations.js" */
/** @import {Row} from "./transcript.js" */
/** @typedef {{element: HTMLElement, update?(row: Row): void, stream?(stream: MessageStream): void}} RowView */

const PREVIEW_LENGTH = 1_500;

/** @param {Row} row @param {MessageStream | undefined} stream @param {AbortSignal} signal @returns {RowView} */
export function createRow({ event }, stream, signal) {
  const role = event?.type === "message" ? event.role : stream?.role;
  if (role === "assistant") return createAssistantRow(signal);
  if (role === "thinking") return createThinkingRow(signal);
  switch (event?.type) {
    case "message":
      return { element: role === "user" ? createUserRow(event) : createResultsRow(event) };
    case "tool_call":
      return createToolRow(event);
    case "turn":
      return { element: createTurnRow(event) };
    case "task":
      return { element: createOutcomeRow(event, signal) };
    case "question":
      return { element: createAnswerRow(event) };
    case "retry":
      return { element: createRetryRow(event) };
    case "notice":
      if (event.kind === "scheduled") return { element: createScheduledRow(event, signal) };
      return {
        element:
          event.kind === "not_sent" ? createNotSentRow(event, signal) : createNoticeRow(event),
      };
    default:
      return { element: h("div") };
  }
}

/** @param {AbortSignal} signal @returns {RowView} */
function createAssistantRow(signal) {
  const reply = new ReplyView(signal);
  const element = h("div", { class: "message assistant", "aria-busy": "true" }, reply.element);
  return {
    element,
    stream: (stream) => reply.render(stream),
    update({ event }) {
      if (event?.type !== "message" || !element.ariaBusy) return;
      reply.render(event);
      element.ariaBusy = null;
      element.append(createCopyButton("Copy message", () => event.text));
    },
  };
}

/** @param {AbortSignal} signal @returns {RowView} */
function createThinkingRow(signal) {
  /** @type {ReplyView | undefined} */
  let reply;
  /** @type {MessageStream | Message} */
  let source;
  const label = h("span");
  const details = createDisclosure("thinking", [createIcon("thinking"), label], () => {
    reply = new ReplyView(signal);
    reply.render(source);
    return reply.element;
  });
  /** @param {MessageStream | Message} latest */
  function render(latest) {
    const text = "text" in latest ? "Thought" : "Thinking…";
    if (label.textContent !== text) label.textContent = text;
    source = latest;
    reply?.render(latest);
  }
  return {
    element: h("div", { class: "line" }, details),
    stream: render,
    update: ({ event }) => event?.type === "message" && render(event),
  };
}

/** The user's words stay as typed; another agent's are Markdown. @param {Message} message */
function createUserRow({ text, senders, attachments, at }) {
  const render = (/** @type {string} */ part) =>
    senders.length ? renderMarkdown(part, { breaks: true }) : h("div", { class: "plain" }, part);
  const long = text.length > PREVIEW_LENGTH * 1.5;
  const body = h("div", {}, render(long ? `${text.slice(0, PREVIEW_LENGTH)}…` : text));
  const showAll = () => setChildren(body, senders.length ? render(text) : renderInChunks(text));
  if (long)
    body.append(h("button", { type: "button", class: "link", onclick: showAll }, "Show all"));
  const files = attachments.map((file) =>
    h(
      "button",
      { type: "button", class: "attachment", onclick: () => openFile(file.path) },
      createAttachmentPreview(file),
      h("span", { class: "truncate" }, file.name),
    ),
  );
  return h(
    "div",
    { class: "message user" },
    h(
      "div",
      { class: "message-head" },
      h("b", {}, senders.length ? `From ${senders.join(", ")}` : "You"),
      h("time", {}, formatTime(at)),
    ),
    body,
    files.length > 0 && h("div", { class: "attachments" }, files),
    createCopyButton("Copy message", () => text),
  );
}

/** Megabytes of text, of which the browser lays out only what is visible. @param {string} text */
const renderInChunks = (text) =>
  (text.match(/[\s\S]{1,8000}(?:\n|$)|[\s\S]{1,8000}/gu) ?? []).map((chunk) =>
    h("div", { class: "plain settled" }, chunk),
  );

/** @param {Message} message */
function createResultsRow({ text, senders }) {
  const label = `Results from ${[...new Set(senders)].join(", ") || "workers"}`;
  const summary = [createIcon("inbox"), h("span", { class: "truncate" }, label)];
  return h(
    "div",
    { class: "line" },
    createDisclosure("results", summary, () => createPreformatted(text)),
  );
}

/** @param {TurnEnded} turn */
function createTurnRow({ engine, model, seconds, usage, project, run }) {
  const total = sumTokens(usage);
  const summaryParts = [
    getEngineLabel(engine),
    model,
    formatDuration(seconds),
    total && `${formatTokens(total)} tokens`,
  ];
  const detail = [
    `${usage.input} in, ${usage.output} out`,
    `${usage.cache_read} read from the cache, ${usage.cache_write} written to it`,
    usage.cost && `${formatCost(usage.cost)} at API prices`,
  ];
  return h(
    "div",
    { class: "turn" },
    h(
      "span",
      { title: detail.filter(Boolean).join("\n") },
      summaryParts.filter(Boolean).join(" · "),
    ),
    project &&
      run &&
      createIconButton("timeline", "Timeline of this run", () => openTimeline(project, run)),
  );
}

/** @param {IconName} name @param {Child[]} children */
const createNote = (name, ...children) =>
  h("div", { class: "line note" }, createIcon(name), h("span", { class: "plain" }, children));

/** @param {Notice} notice */
const createNoticeRow = ({ kind, text }) =>
  createNote(kind === "failover" ? "warning" : "info", ...renderInlineCode(text));

/** @param {Notice} notice @param {AbortSignal} signal */
const createScheduledRow = ({ task, at }, signal) =>
  h(
    "div",
    {},
    createNote("queued", `Scheduled run, ${formatTime(at)}`),
    createRunCard(task ?? "", signal),
  );

/** @param {Retry} retry */
function createRetryRow({ cause, attempt, attempts, delay }) {
  const count = attempt ? ` (attempt ${attempt}${attempts ? ` of ${attempts}` : ""})` : "";
  return createNote(
    "retry",
    `Trying again${delay ? ` in ${formatDuration(delay)}` : ""}${count}: ${cause}`,
  );
}

/** @param {Question} question */
function createAnswerRow({ kind, state, title, tool, answer, pattern }) {
  const answers = Object.entries(answer?.answers ?? {});
  if (state === "allowed" && answers.length) {
    const lines = answers.map(([question, answerText]) =>
      h("div", {}, `${question} `, h("b", {}, answerText)),
    );
    return createNote("chat", ...lines);
  }
  const always = answer?.always && pattern;
  const [allowed, denied] =
    kind === "wait"
      ? ["Waiting", "Not waiting"]
      : ["Allowed", kind === "question" ? "Skipped" : "Denied"];
  const stateLabels = { allowed, denied, withdrawn: "Not answered", open: "" };
  const subject = always || tool ? h("code", {}, always || tool?.title) : title;
  const answerText = answer?.message && ` “${answer.message}”`;
  return createNote(
    "lock",
    `${always ? "Always allowed" : stateLabels[state]}: `,
    subject,
    answerText,
  );
}

/** @param {Notice} notice @param {AbortSignal} signal */
function createNotSentRow({ to, prompt, task, at }, signal) {
  const body = { agent: to, message: prompt };
  const send = createGuardedAction(`Send to ${to}`, () =>
    postOnce(`${getTaskPath(task ?? "")}/dispatch`, body),
  );
  const title = h("b");
  /** @param {State} state */
  const wasSent = ({ children, tasks }) =>
    (children.get(task ?? "") ?? []).some((id) => {
      const child = tasks.get(id);
      const start = collapseWhitespace(child?.title ?? "").replace(/…$/, "");
      if (child?.agent !== to || child.state === "rejected") return false;
      return child.created >= at && collapseWhitespace(prompt ?? "").startsWith(start);
    });
  const render = (/** @type {boolean} */ sent) => {
    send.hidden = sent;
    title.textContent = sent ? `Sent to ${to}` : "Not sent";
  };
  watchState(
    (state) => [state.children.get(task ?? "")],
    () => render(wasSent(getState())),
    signal,
  );
  const description = h(
    "div",
    {},
    title,
    h("div", {}, "A dispatch inside a code fence does not run by itself."),
  );
  return h("div", { class: "callout is-needs-you" }, createIcon("dispatch"), description, send);
}

/** @param {string} text */
const collapseWhitespace = (text) => text.trim().replace(/\s+/g, " ");

/** @param {Task} task @param {AbortSignal} signal */
const createOutcomeRow = (task, signal) =>
  h(
    "div",
    { class: "outcome" },
    task.state !== "ok" && createFailureRow(task, signal),
    hasReport(task) && createReportCard(task, signal),
  );

/** An unsuccessful task's state and error, with Resume and Retry buttons. @param {Task} task @param {AbortSignal} signal */
function createFailureRow(task, signal) {
  const buttons = h(
    "div",
    { class: "callout-actions" },
    createTaskButton("Resume", task.id, "resume"),
    !task.parent && createTaskButton("Retry", task.id, "retry"),
  );
  const updateButtons = (/** @type {Task | undefined} */ current) => {
    buttons.hidden = !current?.resumable || current.ended !== task.ended;
  };
  watchState((state) => state.tasks.get(task.id), updateButtons, signal);
  const status = getTaskStatus(task);
  const errorText = task.reason !== "blocked" && task.error; // the reply's own card gives that one
  const description = h(
    "div",
    {},
    h(
      "div",
      { class: "truncate" },
      h("b", {}, getStateLabel(task)),
      h("span", { class: "ending-task" }, task.title),
    ),
    errorText && h("div", { class: "plain" }, renderInlineCode(errorText)),
  );
  return h(
    "div",
    { class: `callout ending is-${status}` },
    createIcon(status),
    description,
    buttons,
  );
}
