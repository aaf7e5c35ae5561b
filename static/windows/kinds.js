/** The registry of window kinds, by the tag of the content element. */

import { getLane } from "../chat/labels.js";
import { hasOpenQuestion } from "../chat/progress.js";
import { getTaskStatus } from "../ui/format.js";

/** @import {State, Status} from "../state/types.js" */

/**
 * @typedef {object} WindowHeading
 * @property {string} title
 * @property {string} [detail]
 * @property {Status} [status] Shown in place of the icon.
 *
 * @typedef {object} WindowKind
 * @property {import("../ui/icons.js").IconName} icon
 * @property {(attributes: Record<string, string>, state: State) => WindowHeading | null} getHeading
 *   Null closes the window, because its subject no longer exists.
 */

/** @type {Map<string, WindowKind>} */
export const windowKinds = new Map();

windowKinds.set("agent-chat", {
  icon: "chat",
  getHeading({ project, agent: id, conversation }, state) {
    const team = state.agents.get(project);
    const agent = team?.get(id);
    // A project with an invalid file temporarily has no agents, and keeps its windows.
    if (!agent) return team?.size ? null : { title: id };
    if (conversation) {
      const lane = getLane(conversation);
      const task = state.unfinishedTasks
        .values()
        .find((candidate) => candidate.conversation === conversation);
      const status = task && (hasOpenQuestion(state, task) ? "needs-you" : getTaskStatus(task));
      if (lane === 1) return { title: id, detail: "From its history", status };
      return { title: `${id} · ${lane}`, detail: task?.title ?? agent.role, status };
    }
    return { title: id, detail: agent.role, status: agent.status };
  },
});
