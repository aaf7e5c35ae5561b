/** The page's icons: one stroked path each, on a grid of 16. */

import { createSvg, h } from "./dom.js";

const RING = "M14 8A6 6 0 1 1 2 8a6 6 0 0 1 12 0Z";
const FRAME = "M3.5 2.5h9a1 1 0 0 1 1 1v9a1 1 0 0 1-1 1h-9a1 1 0 0 1-1-1v-9a1 1 0 0 1 1-1Z";

export const ICON_PATHS = {
  // One for each status, so that colour is never its only sign.
  idle: "M11.5 8a3.5 3.5 0 1 1-7 0 3.5 3.5 0 0 1 7 0Z",
  queued: `${RING}M8 4.8V8l2.2 1.4`,
  running: "M14 8a6 6 0 1 1-6-6",
  waiting: `${RING}M5.2 8h.01M8 8h.01M10.8 8h.01`,
  "needs-you": "M8 1.5 14.5 8 8 14.5 1.5 8ZM8 5.2v3.2M8 10.7h.01",
  ok: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  error: `${RING}M6 6l4 4M10 6l-4 4`,
  stopped: `${RING}M6.3 6.3h3.4v3.4H6.3Z`,

  hosts: "M2.5 3h11v4h-11ZM2.5 9h11v4h-11ZM5 5h.01M5 11h.01",
  attach:
    "M13 7.5 8.2 12.3a3 3 0 0 1-4.3-4.3l5-5a2 2 0 0 1 2.9 2.9L7 10.7a1 1 0 0 1-1.4-1.4L10 4.9",
  bell: "M4 7a4 4 0 0 1 8 0v2.5l1.3 2H2.7L4 9.5ZM6.7 13.7h2.6",
  branch:
    "M4.5 2v8.5M6.2 12.2a1.7 1.7 0 1 1-3.4 0 1.7 1.7 0 0 1 3.4 0ZM13.2 4.2a1.7 1.7 0 1 1-3.4 0 1.7 1.7 0 0 1 3.4 0ZM11.5 6c0 3-4.5 1.8-6.5 4.5",
  chat: "M3.5 3h9a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H8l-3 2.5V11H3.5a1 1 0 0 1-1-1V4a1 1 0 0 1 1-1Z",
  check: "M3.5 8.5l3 3 6-7",
  "chevron-down": "M4 6l4 4 4-4",
  "chevron-right": "M6 4l4 4-4 4",
  close: "M4 4l8 8M12 4l-8 8",
  contrast: `${RING}M8 2v12M8 5.5l3-2.4M8 9l5.2-4M8 12.5 14 8`,
  copy: "M6.5 5.5h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-6a1 1 0 0 1-1-1v-6a1 1 0 0 1 1-1ZM2.5 10V3.5a1 1 0 0 1 1-1H10",
  diamond: "M8 2.5 13.5 8 8 13.5 2.5 8Z",
  dispatch: "M3.5 3v4.5a2 2 0 0 0 2 2H13M10 6.5l3 3-3 3",
  down: "M8 3v10M4 9l4 4 4-4",
  download: "M8 2.5v8M5 7.5l3 3 3-3M3 13.5h10",
  edit: "M10.5 3 13 5.5 6 12.5l-3.2.7.7-3.2Z",
  file: "M9 2H4.5a1 1 0 0 0-1 1v10a1 1 0 0 0 1 1h7a1 1 0 0 0 1-1V5.5ZM9 2v3.5h3.5",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  folder: "M2 4.2a1 1 0 0 1 1-1h3.2L7.7 5H13a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1Z",
  graph: "M6 2h4v3.5H6ZM1.8 10.5h4V14h-4ZM10.2 10.5h4V14h-4ZM8 5.5V8M3.8 10.5V8h8.4v2.5",
  history: "M2.5 8a5.5 5.5 0 1 0 1.7-4L2.5 5.7M2.5 2.7v3h3M8 5.3V8l2 1.3",
  image: `${FRAME}M2.5 11l3-3 4.5 5.5M10.3 6h.01`,
  inbox: "M2 9l2-6h8l2 6v3a1 1 0 0 1-1 1H3a1 1 0 0 1-1-1ZM2 9h3.5l1 1.5h3l1-1.5H14",
  info: `${RING}M8 7.5V11M8 5.2h.01`,
  keyboard:
    "M2.5 4h11a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1h-11a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1ZM5.5 9.6h5M4.5 6.7h.01M8 6.7h.01M11.5 6.7h.01",
  lock: "M4.5 7h7a1 1 0 0 1 1 1v4.5a1 1 0 0 1-1 1h-7a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1ZM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  maximise: "M9.5 3H13v3.5M6.5 13H3V9.5M13 3 9.3 6.7M3 13l3.7-3.7",
  memory: "M5 2.5h6a1 1 0 0 1 1 1v10l-4-2.8-4 2.8v-10a1 1 0 0 1 1-1Z",
  minus: "M3.5 8h9",
  more: "M3 8a.5.5 0 1 0 1 0 .5.5 0 0 0-1 0M7.5 8a.5.5 0 1 0 1 0 .5.5 0 0 0-1 0M12 8a.5.5 0 1 0 1 0 .5.5 0 0 0-1 0",
  play: "M5 3.2v9.6L12.5 8Z",
  plus: "M8 3.5v9M3.5 8h9",
  restore: "M13 6.5H9.5V3M3 9.5h3.5V13M9.5 6.5l4-4M6.5 9.5l-4 4",
  retry: "M13.5 8a5.5 5.5 0 1 1-1.7-4l1.7 1.7M13.5 2.7v3h-3",
  search: "M11.5 7a4.5 4.5 0 1 1-9 0 4.5 4.5 0 0 1 9 0ZM10.3 10.3l3.2 3.2",
  send: "M8 13V3M4 7l4-4 4 4",
  sidebar: `${FRAME}M6.3 2.5v11`,
  stop: "M5 4h6a1 1 0 0 1 1 1v6a1 1 0 0 1-1 1H5a1 1 0 0 1-1-1V5a1 1 0 0 1 1-1Z",
  terminal: "M3 4.5 6.5 8 3 11.5M8.5 12H13",
  thinking: "M8 2l1.5 4.5L14 8l-4.5 1.5L8 14 6.5 9.5 2 8l4.5-1.5Z",
  tile: `${FRAME}M8 2.5v11M8 8h5.5`,
  timeline: "M2.5 4h7M5.5 8h8M4 12h5",
  trash: "M3 4.5h10M6.5 2.5h3M4.3 4.5l.6 9h6.2l.6-9",
  usage: "M3 13.5v-4M6.3 13.5v-8M9.7 13.5v-6M13 13.5v-11",
  warning: "M8 2.3 14.3 13.2H1.7ZM8 6.5v3M8 11.3h.01",
};

/** @typedef {keyof typeof ICON_PATHS} IconName */

/** @param {IconName} name */
export const createIcon = (name) =>
  createSvg(
    "svg",
    { class: `icon icon-${name}`, viewBox: "0 0 16 16", "aria-hidden": "true" },
    createSvg("path", { d: ICON_PATHS[name] }),
  );

/** @param {IconName} name @param {string} label @param {(event: MouseEvent) => unknown} onclick */
export const createIconButton = (name, label, onclick) =>
  h(
    "button",
    { type: "button", class: "icon-button", "aria-label": label, title: label, onclick },
    createIcon(name),
  );

/**
 * The icon of `status`, in the status colour.
 * @param {import("../state/types.js").Status} status
 */
export const createStatusIcon = (status) =>
  h("span", { class: `status-icon is-${status}` }, createIcon(status));
