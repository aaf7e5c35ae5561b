// What an unfinished task is doing or waiting for, and navigation to its conversation.

import { isUnfinished } from "../state/reducer.js";
import { getState } from "../state/store.js";
import { formatList, formatTime } from "../ui/format.js";
import { openChat, openWindow } from "../ui/intents.js";

/** @import {State, Task} from "../state/types.js" */

/** @param {State} state @param {Task} task */
const getTaskAgent = ({ agents }, task) => agents.get(task.project ?? "")?.get(task.agent ?? "");

/** @param {State} state @param {Task} task */
export const hasOpenQuestion = ({ questions }, { id }) =>
  questions.values().some((question) => question.task === id);

/** Its agent, with its id where a sibling has the same agent. @param {State} state @param {Task} task */
function formatTaskName({ tasks, children }, { id, parent, agent, label }) {
  const shared = children
    .get(parent ?? "")
    ?.some((other) => other !== id && tasks.get(other)?.agent === agent);
  return shared && label ? `${agent} (${label})` : (agent ?? "");
}

/**
 * The names of its prerequisites, or "".
 * @param {State} state @param {Task} task @param {(task: Task) => boolean} [predicate]
 */
export function formatPrerequisites(state, { after }, predicate = () => true) {
  const prerequisites = after.flatMap((id) => state.tasks.get(id) ?? []);
  return formatList(prerequisites.filter(predicate).map((task) => formatTaskName(state, task)));
}

/** Whatever is known beyond its state, or "". @param {State} state @param {Task} task */
export function describeActivity(state, task) {
  if (task.reason === "prerequisites") {
    const names = formatPrerequisites(state, task, isUnfinished);
    return names && `Waiting for ${names}`;
  }
  if (task.until)
    return hasOpenQuestion(state, task) ? "" : `Goes on by itself at ${formatTime(task.until)}`;
  if (task.state !== "running") return "";
  // An agent reports one activity, which among parallel tasks may be another's.
  const hasParallelTask = state.unfinishedTasks
    .values()
    .some(
      (other) =>
        other !== task &&
        other.state === "running" &&
        other.agent === task.agent &&
        other.project === task.project,
    );
  return hasParallelTask
    ? `Working in conversation ${task.lane}`
    : (getTaskAgent(state, task)?.activity ?? "");
}

/** The engine that ran it, if that was a fallback. @param {State} state @param {Task} task */
export const getFallbackEngine = (state, task) =>
  task.engine && task.engine !== getTaskAgent(state, task)?.engine ? task.engine : null;

/** @param {{project: string | null, agent: string | null, conversation: string | null}} where */
export function openConversation({ project, agent, conversation }) {
  if (!project || !agent || !conversation) return; // a rejected task reached nobody
  const current = getState().agents.get(project)?.get(agent)?.conversation;
  if (conversation === current) openChat(project, agent);
  else openWindow("agent-chat", { project, agent, conversation });
}
