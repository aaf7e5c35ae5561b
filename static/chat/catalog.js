// Fetches completion data: commands, and an engine's models.

import { api } from "../api/client.js";

/** @import {ModelInfo, SlashCommand} from "../api/schema.d.ts" */
/** @import {Agent} from "../state/types.js" */

/** @type {SlashCommand[] | undefined} */
let cachedCommands;

/** Each `name` with its slash. @returns {Promise<SlashCommand[]>} */
export async function fetchCommands() {
  cachedCommands ??= /** @type {SlashCommand[]} */ (await api.get("/api/commands")).map(
    (command) => ({
      ...command,
      name: command.name.replace(/^\/?/, "/"),
    }),
  );
  return cachedCommands;
}

/** A project's workflows. They are files, so they are fetched on every call. @param {string} project @returns {Promise<SlashCommand[]>} */
export async function fetchWorkflows(project) {
  /** @type {SlashCommand[]} */
  const commands = await api.get(`/api/commands?project=${encodeURIComponent(project)}`);
  return commands
    .filter((command) => command.workflow)
    .map((command) => ({ ...command, name: `/${command.name}` }));
}

/** The command that the text begins with, if any. @param {string} text */
export async function findCommand(text) {
  const name = /^\/\S+/.exec(text)?.[0].toLowerCase();
  return name ? (await fetchCommands()).find((command) => command.name === name) : undefined;
}

/** @param {Agent} agent @returns {Promise<ModelInfo[]>} */
export async function fetchModels(agent) {
  const { models, problem, fix } = await api.get(
    `/api/engines/${encodeURIComponent(agent.engine)}`,
  );
  if (!models.length && problem) throw new Error(`${problem} ${fix ?? ""}`);
  return models;
}

/** The effort levels of `agent`'s model, or of all the engine's models if it is unlisted. @param {Agent} agent */
export async function fetchEfforts(agent) {
  const models = await fetchModels(agent);
  const currentModel = models.find((model) => model.id === agent.model);
  return currentModel?.efforts ?? [...new Set(models.flatMap((model) => model.efforts))];
}
