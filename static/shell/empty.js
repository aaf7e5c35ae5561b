/** The sign-in page and the graph's empty states. */

import { watchState } from "../state/store.js";
import { h, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";

/** @param {boolean} wasTokenRejected Whether the server rejected a stored token. */
export const createSignInPage = (wasTokenRejected) =>
  h(
    "main",
    { class: "empty signed-out" },
    createIcon("lock"),
    h("h1", {}, "Sign in to AgentUI"),
    h(
      "p",
      {},
      wasTokenRejected && "This browser's token is no longer valid. ",
      "Run this where the server runs, and open the link that it prints:",
    ),
    h("pre", {}, "agentui open"),
    h("p", { class: "faint" }, "The server prints the same link when it starts."),
    h("p", { class: "faint" }, `Through a tunnel, change the link's address to ${location.host}.`),
  );

/**
 * @param {import("../ui/icons.js").IconName} iconName
 * @param {string} title
 * @param {string} description
 */
const createPlaceholder = (iconName, title, description) =>
  h("div", { class: "empty" }, createIcon(iconName), h("h2", {}, title), h("p", {}, description));

/**
 * Shows an empty state for a graph without nodes, or a first-step hint while all agents are idle.
 * @param {string} slug
 * @param {AbortSignal} signal
 */
export function createGraphPlaceholder(slug, signal) {
  const container = h("div", { class: "guidance" });
  const placeholders = {
    none: () =>
      createPlaceholder(
        "folder",
        "No projects",
        "Choose Add a project in the top bar, or list a directory under projects in registry.yaml.",
      ),
    broken: () =>
      createPlaceholder(
        "edit",
        "Fix the file to go on",
        "The project loads again as soon as you save it.",
      ),
    vacant: () =>
      createPlaceholder(
        "graph",
        "No agents yet",
        "Choose + agent in the top bar, or add one under agents in .agentui/project.yaml.",
      ),
  };
  watchState(
    (state) => {
      const project = state.projects?.find((candidate) => candidate.slug === slug);
      const agents = state.agents.get(slug);
      if (state.projects?.length === 0) return placeholders.none;
      if (!agents) return project?.error && placeholders.broken;
      if (!agents.size) return project?.error ? placeholders.broken : placeholders.vacant;
      const agentList = [...agents.values()];
      const rootAgent = agentList.find(({ parents }) => !parents.length) ?? agentList[0];
      return agentList.every(({ status }) => status === "idle") && rootAgent.id;
    },
    (selection) => {
      if (typeof selection === "function") setChildren(container, selection());
      else
        setChildren(
          container,
          selection &&
            h(
              "p",
              { class: "first-step" },
              createIcon("chat"),
              h("span", {}, "Open ", h("strong", {}, selection), " and type a request"),
            ),
        );
    },
    signal,
  );
  return container;
}
