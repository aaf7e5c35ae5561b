/** The context menu of an agent. */

import { api, getAgentPath } from "../api/client.js";
import { openAddAgentDialog } from "../editing/add-agent.js";
import { openEditAgentDialog, openRemoveAgentDialog } from "../editing/change-agent.js";
import { getState } from "../state/store.js";
import { openChat, showErrorToast } from "../ui/intents.js";
import { openMenu } from "../ui/menu.js";

/** @import {MenuItem} from "../ui/menu.js" */

const BUSY_STATUSES = ["queued", "running", "waiting", "needs-you"];

/**
 * @param {MouseEvent} event
 * @param {string} slug
 * @param {string} id
 * @param {MenuItem[]} [extraItems]
 */
export function openAgentMenu(event, slug, id, extraItems = []) {
  /** @type {(MenuItem | null)[]} */
  const items = [
    { label: "Open chat", icon: "chat", run: () => openChat(slug, id) },
    ...extraItems,
  ];
  if (BUSY_STATUSES.includes(getState().agents.get(slug)?.get(id)?.status ?? "")) {
    const run = () => api.post(`${getAgentPath(slug, id)}/stop`).catch(showErrorToast);
    items.push({ label: "Stop", icon: "stop", run });
  }
  items.push(
    null,
    { label: "Add a worker…", icon: "plus", run: () => openAddAgentDialog(slug, id) },
    { label: "Edit…", icon: "edit", run: () => openEditAgentDialog(slug, id) },
    { label: "Remove…", icon: "trash", run: () => openRemoveAgentDialog(slug, id) },
  );
  const showMenu = () => openMenu({ x: event.clientX, y: event.clientY }, id, items);
  // If `contextmenu` fires on pointer down, the release would dismiss the menu immediately.
  if (event.buttons) addEventListener("pointerup", () => setTimeout(showMenu), { once: true });
  else showMenu();
}
