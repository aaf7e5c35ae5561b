// The strip above a conversation: the agent's workers (or else its parents), its history and exports.

import { api, downloadFile } from "../api/client.js";
import { getState, watchState } from "../state/store.js";
import { h, setChildren } from "../ui/dom.js";
import { formatTime, STATUS_LABELS } from "../ui/format.js";
import { createIconButton, createStatusIcon } from "../ui/icons.js";
import { openChat, showErrorToast } from "../ui/intents.js";
import { openMenu } from "../ui/menu.js";
import { getLane } from "./labels.js";
import { openConversation } from "./progress.js";

/** @import {State, Status} from "../state/types.js" */
/** @import {ChatTarget} from "./chat-target.js" */

/** @param {ChatTarget} chatTarget @param {() => string | null} getShownConversation The conversation. @param {AbortSignal} signal */
export function createToolbar(chatTarget, getShownConversation, signal) {
  const { project, agent } = chatTarget;
  const history = createIconButton("history", "Conversations", () =>
    showHistory().catch(showErrorToast),
  );
  const exportButton = createIconButton("download", "Export", () => {
    const path = `/api/conversations/${encodeURIComponent(getShownConversation() ?? "")}/export?format=`;
    openMenu(exportButton, "Export", [
      {
        label: "Export as Markdown",
        run: () => downloadFile(`${path}markdown`).catch(showErrorToast),
      },
      { label: "Export as JSONL", run: () => downloadFile(`${path}jsonl`).catch(showErrorToast) },
    ]);
  });

  async function showHistory() {
    /** @type {import("../api/schema.d.ts").ConversationSummary[]} */
    const conversations = await api.get(`${chatTarget.path}/conversations`);
    const current = chatTarget.getAgent(getState())?.conversation;
    const items = conversations.map(({ id, title, created }) => ({
      label: title || "Nothing said yet",
      hint:
        id === current
          ? "Current"
          : `${getLane(id) > 1 ? "Parallel · " : ""}${formatTime(created)}`,
      run: () => openConversation({ project, agent, conversation: id }),
    }));
    const clear = () =>
      api
        .post(`${chatTarget.path}/command`, { text: "/clear" })
        .then(() => openChat(project, agent), showErrorToast);
    const newConversationItem = { label: "New conversation", hint: "/clear", run: clear };
    openMenu(
      history,
      "Conversations",
      items.length ? [newConversationItem, null, ...items] : [newConversationItem],
    );
  }

  const updateExportButton = (/** @type {string | null} */ id) =>
    exportButton.toggleAttribute("disabled", !id);
  watchState(getShownConversation, updateExportButton, signal);
  return h(
    "div",
    { class: "chat-toolbar" },
    createWorkerChips(chatTarget, signal),
    history,
    exportButton,
  );
}

/** @param {ChatTarget} chatTarget @param {AbortSignal} signal */
function createWorkerChips(chatTarget, signal) {
  const element = h("div", { class: "chat-workers" });
  let controller = new AbortController();
  /** @param {string} id */
  function createChip(id) {
    const button = h("button", {
      type: "button",
      class: "worker",
      onclick: () => openChat(chatTarget.project, id),
    });
    const show = (/** @type {Status} */ status) => {
      button.ariaLabel = button.title = `${id}: ${STATUS_LABELS[status]}`;
      setChildren(button, createStatusIcon(status), id);
    };
    const select = (/** @type {State} */ state) =>
      state.agents.get(chatTarget.project)?.get(id)?.status ?? "idle";
    watchState(select, show, AbortSignal.any([signal, controller.signal]));
    return button;
  }
  watchState(
    (state) => state.edges.get(chatTarget.project),
    (edges = []) => {
      controller.abort();
      controller = new AbortController();
      const workers = edges
        .filter((edge) => edge.parent === chatTarget.agent)
        .map((edge) => edge.child);
      const parents = edges
        .filter((edge) => edge.child === chatTarget.agent)
        .map((edge) => edge.parent);
      const [label, ids] = workers.length ? ["Workers", workers] : ["Works for", parents];
      setChildren(
        element,
        h("span", { class: "faint" }, ids.length ? label : "No workers"),
        ids.map(createChip),
      );
    },
    signal,
  );
  return element;
}
