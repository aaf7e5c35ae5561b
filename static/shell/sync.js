/** Synchronizes the store's projects, agents, worktrees, schedules and open questions. */

import { ApiError, api, getProjectPath } from "../api/client.js";
import { onEvent, syncSnapshot, watchState } from "../state/store.js";
import { showErrorToast } from "../ui/intents.js";

/**
 * Ignores a lost connection and a 401, which have their own notices, and a removed project's 404.
 * @param {Error} error
 */
function handleLoadError(error) {
  if (!(error instanceof ApiError && [0, 401, 404].includes(error.status))) showErrorToast(error);
}

/** @returns {Promise<import("../state/types.js").Snapshot>} */
async function fetchSchedules() {
  const [{ enabled }, schedules] = await Promise.all([
    api.get("/api/scheduler"),
    api.get("/api/schedules"),
  ]);
  return { type: "schedules-loaded", enabled, schedules };
}

export function startStoreSync() {
  const reloadProjects = syncSnapshot(
    async () => ({ type: "projects-loaded", projects: await api.get("/api/projects") }),
    undefined,
    handleLoadError,
  );
  syncSnapshot(
    async () => ({ type: "questions-loaded", questions: await api.get("/api/questions") }),
    undefined,
    handleLoadError,
  );
  syncSnapshot(fetchSchedules, undefined, handleLoadError);

  /** @type {Map<string, {reload: () => void, controller: AbortController}>} */
  const subscriptions = new Map();
  watchState(
    (state) => state.projects?.map(({ slug }) => slug) ?? [],
    (slugs) => {
      for (const [slug, { controller }] of subscriptions) {
        if (slugs.includes(slug)) continue;
        controller.abort();
        subscriptions.delete(slug);
      }
      for (const slug of slugs) {
        if (subscriptions.has(slug)) continue;
        const controller = new AbortController();
        const loadProject = async () => ({
          ...(await api.get(getProjectPath(slug))),
          type: "project-loaded",
        });
        const loadWorktrees = async () => ({
          type: /** @type {const} */ ("worktrees-loaded"),
          slug,
          worktrees: await api.get(`${getProjectPath(slug)}/worktrees`),
        });
        subscriptions.set(slug, {
          controller,
          reload: syncSnapshot(loadProject, controller.signal, handleLoadError),
        });
        syncSnapshot(loadWorktrees, controller.signal, handleLoadError);
      }
    },
  );

  onEvent((event) => {
    if (event.type !== "project") return;
    reloadProjects();
    subscriptions.get(event.project ?? "")?.reload();
  });
}
