/** A task's report: its files, check, findings, denials, worktree and artifacts. */

import { createDisclosure } from "../chat/fold.js";
import { getEngineLabel } from "../chat/labels.js";
import { formatPrerequisites, getFallbackEngine } from "../chat/progress.js";
import { getState, watchState } from "../state/store.js";
import { createButton } from "../ui/components.js";
import { h, setChildren } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { createIcon } from "../ui/icons.js";
import { openFile, showErrorToast } from "../ui/intents.js";
import { showArtifacts } from "./artifacts.js";
import { openWorktree, WORKTREE_STATES } from "./worktrees.js";

/** @import {Child} from "../ui/dom.js" */
/** @import {IconName} from "../ui/icons.js" */
/** @import {State, Task, Worktree} from "../state/types.js" */

const MAX_FILES = 12;
const FINDINGS = { secret: "Secret", debug: "Debug line", banned: "Banned phrase" };

/** @param {State} state @param {Task} task */
const getWorktree = ({ worktrees }, { worktree }) => worktrees.get(worktree ?? "");

/** @param {IconName} iconName @param {string} text @param {string} [tone] */
const createBadge = (iconName, text, tone = "idle") =>
  h(
    "span",
    { class: `fact is-${tone}` },
    createIcon(iconName),
    h("span", { class: "truncate" }, text),
  );

/** @param {Task} task @param {Worktree | undefined} taskWorktree */
function renderOutcome({ proof, denied }, taskWorktree) {
  const { file_count = 0, passed = null, findings = [], merged = false } = proof ?? {};
  const state = file_count > 0 && (merged ? "merged" : taskWorktree?.state);
  return [
    file_count > 0 && createBadge("edit", `${formatCount(file_count, "file")} changed`),
    passed === true && createBadge("ok", "Check passed", "ok"),
    passed === false && createBadge("error", "Check failed", "error"),
    findings.length > 0 &&
      createBadge("warning", formatCount(findings.length, "finding"), "needs-you"),
    denied.length > 0 && createBadge("lock", `${denied.length} denied`, "needs-you"),
    state && createBadge("branch", WORKTREE_STATES[state][1], WORKTREE_STATES[state][0]),
  ];
}

/** @param {Task} task @param {Worktree | undefined} taskWorktree */
const renderActions = ({ id, project, artifact_count }, taskWorktree) => [
  taskWorktree &&
    !taskWorktree.removed &&
    taskWorktree.files > 0 &&
    createButton("Review changes", "small", () => openWorktree(project ?? "", taskWorktree.id)),
  artifact_count > 0 &&
    createButton([createIcon("file"), formatCount(artifact_count, "artifact")], "small", () =>
      showArtifacts(id).catch(showErrorToast),
    ),
];

/** One live line for a dispatch card, empty while there is nothing to report. @param {string} id @param {AbortSignal} signal */
export function createReportSummary(id, signal) {
  const element = h("div", { class: "facts" });
  /** @param {State} state */
  function select(state) {
    const task = state.tasks.get(id);
    return /** @type {const} */ ([task, task && getWorktree(state, task)]);
  }
  watchState(
    select,
    ([task, taskWorktree]) => {
      if (!task) return;
      const after = task.reason !== "prerequisites" && formatPrerequisites(getState(), task);
      const engine = getFallbackEngine(getState(), task);
      setChildren(
        element,
        after && createBadge("timeline", `After ${after}`),
        engine && createBadge("terminal", `Ran on ${getEngineLabel(engine)}`),
        renderOutcome(task, taskWorktree),
        renderActions(task, taskWorktree),
      );
    },
    signal,
  );
  return element;
}

/** The end of a task, in its agent's own chat. @param {Task} task @param {AbortSignal} signal */
export function createReportCard(task, signal) {
  const [line, buttons] = [h("span", { class: "facts" }), h("div", { class: "facts" })];
  watchState(
    (state) => getWorktree(state, task),
    (taskWorktree) => {
      setChildren(line, renderOutcome(task, taskWorktree));
      setChildren(buttons, renderActions(task, taskWorktree));
    },
    signal,
  );
  const hasDetails = renderReport(task).length > 0;
  const head = hasDetails ? createDisclosure("", [line], () => renderReport(task)) : line;
  const className = hasDetails ? "card report" : "facts";
  return h("div", { class: className, role: "group", "aria-label": "Outcome" }, head, buttons);
}

/** The lists behind those counts. @param {Task} task */
export function renderReport(task) {
  const { files = [], file_count = 0, findings = [] } = task.proof ?? {};
  const rest = files.slice(MAX_FILES).map((path) => h("li", {}, renderFileLink(task, path)));
  const unlisted = file_count - files.length;
  const more = h("li");
  const showRest = () =>
    more.replaceWith(...rest, unlisted ? h("li", {}, `and ${unlisted} more`) : "");
  more.append(createButton(`${file_count - MAX_FILES} more`, "ghost small", showRest));
  return [
    ...renderSection("Files changed", [
      ...files.slice(0, MAX_FILES).map((path) => h("li", {}, renderFileLink(task, path))),
      ...(rest.length ? [more] : []),
    ]),
    ...renderSection(
      "Quality findings",
      findings.map(({ kind, path, line, text }) =>
        h(
          "li",
          {},
          renderFileLink(task, path, line),
          ` ${FINDINGS[kind]}: `,
          kind === "secret" ? text : h("code", {}, text),
        ),
      ),
    ),
    ...renderSection(
      "Asked for and denied",
      task.denied.map((title) => h("li", {}, h("code", {}, title))),
    ),
  ];
}

/** @param {string} label @param {Child[]} items */
const renderSection = (label, items) =>
  items.length
    ? [
        h("p", { class: "dispatch-label" }, label),
        h("ul", { class: "report-list", "aria-label": label }, items),
      ]
    : [];

/** A changed file, which opens where its change is now. @param {Task} task @param {string} path @param {number} [line] */
function renderFileLink(task, path, line) {
  const text = h("code", {}, line ? `${path}:${line}` : path);
  if (!task.proof?.files.includes(path)) return text; // an artifact's
  function onclick() {
    const state = getState();
    const taskWorktree = getWorktree(state, task);
    const root = state.projects?.find(({ slug }) => slug === task.project)?.root;
    if (taskWorktree && !taskWorktree.removed && taskWorktree.state !== "merged")
      openWorktree(task.project ?? "", taskWorktree.id);
    else openFile(path.startsWith("/") ? path : `${root}/${path}`);
  }
  return h("button", { type: "button", class: "link", onclick }, text);
}
