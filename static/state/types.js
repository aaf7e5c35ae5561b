/** The types of the page's own state, and those derived from the API's. Types only. */

/** @import * as Api from "../api/schema.d.ts" */

/**
 * @typedef {Api.TaskChanged} Task
 * @typedef {Task["state"]} TaskState
 * @typedef {Api.AgentView & {seq: number}} Agent
 * @typedef {Agent["status"]} Status
 * @typedef {Api.ProjectSummary} Project
 * @typedef {Api.WorktreeChanged} Worktree
 * @typedef {Api.ScheduleChanged} Schedule
 * @typedef {Exclude<Api.Event, Api.Reset>} LogEvent
 * @typedef {Omit<Api.Reset, "type">} Envelope The fields that every event has.
 * @typedef {Omit<Api.Page, "events"> & {events: LogEvent[]}} ConversationPage
 */

/**
 * The reducer's actions besides events. Each chat has a `view` of its conversation, which is
 * `loaded` with one page, `extended` by an earlier one, `continued` by a later one, and `closed`.
 *
 * @typedef {"connecting" | "live" | "lost" | "signed-out"} ConnectionState
 * @typedef {{type: "connection", connection: ConnectionState}
 *   | {type: "projects-loaded", projects: Project[]}
 *   | ({type: "project-loaded"} & Api.ProjectView)
 *   | {type: "questions-loaded", questions: Api.Question[]}
 *   | {type: "limits-loaded", limits: Api.Limits[]}
 *   | {type: "schedules-loaded", enabled: boolean, schedules: Schedule[]}
 *   | {type: "worktrees-loaded", slug: string, worktrees: Worktree[]}
 *   | ({type: "conversation-loaded", view: number, id: string} & ConversationPage)
 *   | ({type: "conversation-extended" | "conversation-continued", view: number} & ConversationPage)
 *   | {type: "conversation-closed", view: number}} Snapshot
 * @typedef {LogEvent | Snapshot} Action
 */

/**
 * The state is immutable, so an unchanged value keeps its identity.
 *
 * @typedef {object} State
 * @property {ConnectionState} connection
 * @property {Project[] | null} projects Null until loaded.
 * @property {ReadonlyMap<string, ReadonlyMap<string, Agent>>} agents By slug, then id.
 * @property {ReadonlyMap<string, Api.Edge[]>} edges By slug.
 * @property {ReadonlyMap<string, Task>} tasks Every task seen, by id.
 * @property {ReadonlyMap<string, Task>} unfinishedTasks Queued, running or waiting.
 * @property {ReadonlyMap<string, string[]>} children Child task ids in dispatch order, by parent.
 * @property {ReadonlyMap<string, Api.Question>} questions Open questions, by id.
 * @property {ReadonlyMap<string, Api.Limits>} limits The latest usage limits, by engine.
 * @property {ReadonlyMap<string, Worktree>} worktrees Existing or seen being removed, by id.
 * @property {ReadonlyMap<string, Schedule>} schedules Of every project, by id.
 * @property {boolean} isSchedulerEnabled
 * @property {ReturnType<typeof import("./conversations.js").reduceConversations>} conversations
 */

export {};
