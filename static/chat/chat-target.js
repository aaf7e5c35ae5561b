import { getAgentPath } from "../api/client.js";

/** @import {State} from "../state/types.js" */

/** Identifies a chat's agent. With a `conversation`, only that conversation's tasks match. */
export class ChatTarget {
  /** @param {string} project @param {string} agent @param {string | null} [conversation] */
  constructor(project, agent, conversation = null) {
    this.conversation = conversation;
    this.project = project;
    this.agent = agent;
    this.path = getAgentPath(project, agent);
  }

  /** @param {State} state */
  getAgent(state) {
    return state.agents.get(this.project)?.get(this.agent);
  }

  /** The agent's unfinished tasks. @param {State} state */
  getUnfinishedTasks(state) {
    return [...state.unfinishedTasks.values()].filter((task) => this.matches(task));
  }

  /** @param {import("../state/types.js").Envelope} event */
  matches({ project, agent, conversation }) {
    if (project !== this.project || agent !== this.agent) return false;
    return !this.conversation || conversation === this.conversation;
  }

  /** Whether there is something to stop. @param {State} state */
  isBusy(state) {
    return this.getUnfinishedTasks(state).some((task) => task.reason !== "held");
  }
}
