/**
 * The shell's extension points. Each entry names a custom element, which is recreated with a
 * `project` attribute whenever another project's tab is selected.
 */

/** Sections of the sidebar, top down. @type {{title: string, tag: string}[]} */
export const sidebarPanels = [{ title: "Agents", tag: "agent-list" }];

/** At the right of the top bar. @type {string[]} */
export const topBarItems = [];

/** At the right of the taskbar. @type {string[]} */
export const statusBarItems = [];
