// What a task's state is called in a chat.

/** @import {Task} from "../state/types.js" */

/** @type {Record<string, string>} By reason, or else by state. */
const LABELS = {
  queued: "Queued",
  running: "Running",
  ok: "Done",
  error: "Failed",
  cancelled: "Cancelled",
  interrupted: "Interrupted",
  skipped: "Skipped",
  rejected: "Rejected",
  held: "Held",
  workers: "Waiting for workers",
  prerequisites: "Waiting for other tasks",
  answers: "Waiting for your answers",
  usage_limit: "Usage limit reached",
  reserve: "Saving your quota",
  blocked: "Blocked",
  max_rounds: "Round limit reached",
  max_tasks: "Task limit reached",
  max_usage: "Usage budget reached",
  timeout: "Timed out",
  setup: "Setup failed",
  check: "Check failed",
  conflict: "Merge conflict",
  logged_out: "Not signed in",
  missing: "Engine not found",
  down: "Engine unreachable",
  crashed: "Engine crashed",
  host: "Waiting for its host",
  cut_off: "Host lost",
  stalled: "Engine stalled",
  unsupported: "Not supported",
  offline: "Host offline",
  lost_session: "Conversation lost",
  failed: "Failed",
  stopped: "Stopped",
  parent_ended: "Stopped with its parent",
  withdrawn: "Withdrawn",
  steered: "Joined the running turn",
  abandoned: "Dropped by its parent",
};

/** @param {Pick<Task, "state" | "reason">} task */
export const getStateLabel = ({ state, reason }) => LABELS[reason ?? ""] ?? LABELS[state] ?? state;

/** Whether `task` has denials, artifacts, changed files, findings or a check result. @param {Task} task */
export const hasReport = ({ proof, denied, artifact_count }) =>
  denied.length > 0 ||
  artifact_count > 0 ||
  (proof !== null && (proof.file_count > 0 || proof.passed !== null || proof.findings.length > 0));

/** Which of a `parallel` agent's conversations it is, from 1. @param {string | null} conversation */
export const getLane = (conversation) => Number(/\.(\d+)$/.exec(conversation ?? "")?.[1] ?? 1);

/** The demo engine plays a script, and is called that wherever it appears. @param {string} engine */
export const getEngineLabel = (engine) => (engine === "demo" ? "demo (scripted)" : engine);

/** @param {string} text */
export const getFirstLine = (text) => text.slice(0, 400).trim().split("\n", 1)[0];
