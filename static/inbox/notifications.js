/** Browser notifications, sent by one tab and only while no tab has the focus. */

import { getStateLabel } from "../chat/labels.js";
import { toPlainLine } from "../chat/markdown/plain.js";
import { getState, onEvent } from "../state/store.js";
import { addCommands } from "../ui/commands.js";
import { h } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { openChat, openWindow, showErrorToast } from "../ui/intents.js";

/** @import {LogEvent} from "../state/types.js" */

const MUTED_KEY = "agentui.muted";
const FOCUS_LOCK = "agentui.looking";
const isSupported = "Notification" in window && "locks" in navigator;
const settingChanges = new EventTarget();
/** @type {Map<string, Notification>} */
const openNotifications = new Map();

const isEnabled = () =>
  isSupported && Notification.permission === "granted" && !localStorage.getItem(MUTED_KEY);

async function toggleNotifications() {
  if (isEnabled()) localStorage.setItem(MUTED_KEY, "yes");
  else if (!isSupported)
    showErrorToast("This browser gives no notifications here. Try HTTPS or localhost.");
  else if ((await Notification.requestPermission()) === "granted")
    localStorage.removeItem(MUTED_KEY);
  else
    showErrorToast("The browser blocks notifications. Allow them in its settings for this site.");
  settingChanges.dispatchEvent(new Event("change"));
}

/** @param {AbortSignal} signal */
export function createNotificationSwitch(signal) {
  const element = h(
    "button",
    {
      type: "button",
      class: "button ghost small switch",
      role: "switch",
      onclick: toggleNotifications,
    },
    createIcon("bell"),
    "Notifications",
  );
  const render = () => element.setAttribute("aria-checked", String(isEnabled()));
  settingChanges.addEventListener("change", render, { signal });
  addEventListener("storage", render, { signal });
  render();
  return element;
}

/** Returns the notification content for `event`, or null. @param {LogEvent} event */
function buildNotification(event) {
  const { project, agent } = event;
  if (event.type === "question" && event.state === "open") {
    const title = agent ? `${agent} needs you` : "A change needs you";
    return {
      tag: event.id,
      title,
      body: event.summary,
      open: () => openWindow("question-inbox", {}),
    };
  }
  // A run that the user stopped produces no notification.
  if (event.type !== "task" || event.parent || !["ok", "error"].includes(event.state)) return null;
  return {
    tag: `${event.id} ${event.ended}`,
    title: event.state === "ok" ? `${agent} is done` : `${agent}: ${getStateLabel(event)}`,
    body: event.error_summary || toPlainLine(event.summary) || event.title,
    open: () => openChat(project ?? "", agent ?? ""),
  };
}

/** @param {LogEvent} event */
async function notifyEvent(event) {
  if (event.type === "question" && event.state !== "open") openNotifications.get(event.id)?.close();
  const content = buildNotification(event);
  if (!content || !isEnabled()) return;
  const { held } = await navigator.locks.query();
  if (held?.some(({ name }) => name === FOCUS_LOCK)) return;
  const { projects, questions } = getState();
  if (event.type === "question" && !questions.has(event.id)) return;
  const name = projects?.find(({ slug }) => slug === event.project)?.name ?? "AgentUI";
  const { tag, title, body, open } = content;
  const notification = new Notification(`${title} · ${name}`, { tag, body });
  openNotifications.set(tag, notification);
  notification.onclose = () => openNotifications.delete(tag);
  notification.onclick = () => {
    window.focus();
    open();
    notification.close();
  };
}

/** The focused tab holds a Web Lock, which the browser releases if the tab crashes. */
function holdFocusLock() {
  if (!document.hasFocus()) return;
  const blurred = new Promise((resolve) => addEventListener("blur", resolve, { once: true }));
  navigator.locks.request(FOCUS_LOCK, { mode: "shared" }, () => blurred);
}

if (isSupported) {
  holdFocusLock();
  addEventListener("focus", holdFocusLock);
  navigator.locks.request("agentui.notifier", () => new Promise(() => onEvent(notifyEvent)));
}
addCommands(
  [true, false].map((enable) => ({
    id: `notifications.${enable ? "on" : "off"}`,
    title: `Turn notifications ${enable ? "on" : "off"}`,
    icon: "bell",
    when: () => isEnabled() !== enable,
    run: toggleNotifications,
  })),
);
