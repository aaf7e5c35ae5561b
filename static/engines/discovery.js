/** Engine discovery. It may start CLIs, so only an open view requests it. */

import { api } from "../api/client.js";

/** @import {EngineInfo} from "../api/schema.d.ts" */

/** @type {EngineInfo[]} */
let cachedEngines = [];

/** Returns the latest response, for display while a request is pending. */
export const getCachedEngines = () => cachedEngines;

export async function discoverEngines(refresh = false) {
  cachedEngines = await api.get(`/api/engines?refresh=${refresh}`);
  return cachedEngines;
}

/**
 * @param {EngineInfo} engine
 * @returns {{status: import("../state/types.js").Status, label: string}}
 */
export function getEngineStatus({ installed, path, logged_in, problem, abilities }) {
  if (abilities.scripted) return { status: "idle", label: "Scripted" };
  if (!installed) return { status: "idle", label: "Not in PATH" };
  if (logged_in === false && !path) return { status: "idle", label: "No key" };
  if (logged_in === false) return { status: "needs-you", label: "Not logged in" };
  if (problem) return { status: "error", label: "Needs a fix" };
  return { status: "ok", label: logged_in ? "Logged in" : "Installed" };
}
