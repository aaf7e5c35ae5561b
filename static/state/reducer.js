/**
 * The page's pure reducer. An event may be dispatched twice, or after a snapshot that includes it,
 * so an entity ignores an event whose `seq` is not greater than its own.
 */

import { reduceConversations } from "./conversations.js";

/** @import {AgentChanged, ProjectView, Question} from "../api/schema.d.ts" */
/** @import {Action, Schedule, State, Task} from "./types.js" */

/** @type {State} */
export const initialState = {
  connection: "connecting",
  projects: null,
  agents: new Map(),
  edges: new Map(),
  tasks: new Map(),
  unfinishedTasks: new Map(),
  children: new Map(),
  questions: new Map(),
  limits: new Map(),
  worktrees: new Map(),
  schedules: new Map(),
  isSchedulerEnabled: true,
  conversations: new Map(),
};

/** @param {Task} task */
export const isUnfinished = (task) => ["queued", "running", "waiting"].includes(task.state);

/** @param {State} state @param {Action} action @returns {State} */
export function reduce(state, action) {
  const next = reduceEntities(state, action);
  const conversations = reduceConversations(state.conversations, action);
  return conversations === state.conversations ? next : { ...next, conversations };
}

/** @param {State} state @param {Action} action @returns {State} */
function reduceEntities(state, action) {
  switch (action.type) {
    case "connection":
      return { ...state, connection: action.connection };
    case "projects-loaded":
      return { ...state, projects: action.projects };
    case "project-loaded":
      return withProject(state, action);
    case "questions-loaded":
      return {
        ...state,
        questions: new Map(action.questions.map((question) => [question.id, question])),
      };
    case "conversation-loaded":
    case "conversation-extended":
    case "conversation-continued": {
      const newerTasks = action.tasks.filter(
        ({ id }) => action.seq >= (state.tasks.get(id)?.seq ?? 0),
      );
      const removedWorktrees = action.worktrees.filter(({ removed }) => removed);
      return removedWorktrees.reduce(
        reduceEntities,
        withTasks(state, withSeq(newerTasks, action.seq)),
      );
    }
    case "task":
      return action.seq > (state.tasks.get(action.id)?.seq ?? 0)
        ? withTasks(state, [action])
        : state;
    case "agent":
      return withAgent(state, action);
    case "question":
      return withQuestion(state, action);
    case "limits-loaded":
      return { ...state, limits: new Map(action.limits.map((limits) => [limits.engine, limits])) };
    case "limits":
      return action.seq > (state.limits.get(action.engine)?.seq ?? 0)
        ? { ...state, limits: new Map(state.limits).set(action.engine, action) }
        : state;
    case "worktrees-loaded": {
      const retained = [...state.worktrees.values()].filter(
        ({ project, removed }) => removed || project !== action.slug,
      );
      const worktrees = [...action.worktrees, ...retained];
      return { ...state, worktrees: new Map(worktrees.map((worktree) => [worktree.id, worktree])) };
    }
    case "worktree":
      return action.seq > (state.worktrees.get(action.id)?.seq ?? 0)
        ? { ...state, worktrees: new Map(state.worktrees).set(action.id, action) }
        : state;
    case "schedules-loaded": {
      const schedules = new Map(action.schedules.map((schedule) => [schedule.id, schedule]));
      return { ...state, schedules, isSchedulerEnabled: action.enabled };
    }
    case "schedule":
      return withSchedule(state, action);
    case "scheduler":
      return { ...state, isSchedulerEnabled: action.enabled };
    default:
      return state;
  }
}

/** @template T @param {T[]} items @param {number} seq */
const withSeq = (items, seq) => items.map((item) => ({ ...item, seq }));

/** @param {State} state @param {ProjectView} snapshot @returns {State} */
function withProject(state, { slug, seq, agents, edges, tasks }) {
  const agentsById = new Map(withSeq(agents, seq).map((agent) => [agent.id, agent]));
  const knownTasks = new Map(state.tasks);
  const unfinishedTasks = new Map(state.unfinishedTasks);
  // A task that is missing from the snapshot ended during a gap, in an unknown state.
  for (const task of state.unfinishedTasks.values()) {
    if (task.project !== slug) continue;
    knownTasks.delete(task.id);
    unfinishedTasks.delete(task.id);
  }
  return withTasks(
    {
      ...state,
      agents: new Map(state.agents).set(slug, agentsById),
      edges: new Map(state.edges).set(slug, edges),
      tasks: knownTasks,
      unfinishedTasks: unfinishedTasks,
    },
    withSeq(tasks, seq),
  );
}

/** @param {State} state @param {Task[]} changedTasks @returns {State} */
function withTasks(state, changedTasks) {
  const tasks = new Map(state.tasks);
  const unfinishedTasks = new Map(state.unfinishedTasks);
  /** @type {Map<string, string[]> | undefined} */
  let children;
  /** @param {string} id */
  const getPosition = (id) => tasks.get(id)?.position ?? 0;
  for (const task of changedTasks) {
    tasks.set(task.id, task);
    if (isUnfinished(task)) unfinishedTasks.set(task.id, task);
    else unfinishedTasks.delete(task.id);
    if (!task.parent) continue;
    const siblings = (children ?? state.children).get(task.parent) ?? [];
    if (siblings.includes(task.id)) continue;
    children ??= new Map(state.children);
    const ordered = [...siblings, task.id].sort((a, b) => getPosition(a) - getPosition(b));
    children.set(task.parent, ordered);
  }
  return {
    ...state,
    tasks,
    unfinishedTasks: unfinishedTasks,
    children: children ?? state.children,
  };
}

/** @param {State} state @param {AgentChanged} event @returns {State} */
function withAgent(state, event) {
  const slug = event.project ?? "";
  const agents = state.agents.get(slug);
  const agent = agents?.get(event.agent ?? "");
  if (!agent || event.seq <= agent.seq) return state;
  const { seq, status, activity, ran_on, context, conversation } = event;
  const updatedAgent = { ...agent, seq, status, activity, ran_on, context, conversation };
  const team = new Map(agents).set(agent.id, updatedAgent);
  return { ...state, agents: new Map(state.agents).set(slug, team) };
}

/** @param {State} state @param {Question} question @returns {State} */
function withQuestion(state, question) {
  const isOpen = question.state === "open";
  if (isOpen === state.questions.has(question.id)) return state;
  const questions = new Map(state.questions);
  if (isOpen) questions.set(question.id, question);
  else questions.delete(question.id);
  return { ...state, questions };
}

/** @param {State} state @param {Schedule} event @returns {State} */
function withSchedule(state, event) {
  if (event.seq <= (state.schedules.get(event.id)?.seq ?? 0)) return state;
  const schedules = new Map(state.schedules);
  if (event.state === "deleted") schedules.delete(event.id);
  else schedules.set(event.id, event);
  return { ...state, schedules };
}
