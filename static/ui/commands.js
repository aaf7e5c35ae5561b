/** The command registry, used by shortcuts, menus and the palette. */

import { createIconButton } from "./icons.js";

/**
 * @typedef {object} Command
 * @property {string} id
 * @property {string} title
 * @property {import("./icons.js").IconName} icon
 * @property {() => unknown} run
 * @property {string} [keys] Such as `Chord+G` or `Mod+K`. `Mod` is ⌘ or Ctrl. `Chord` is ⌃⇧ or
 *   Alt+Shift, which type no character and which browsers leave to the page.
 * @property {() => boolean} [when] Whether the command is currently available.
 */

const IS_MAC = /Mac|iPhone|iPad/.test(navigator.platform);
/** @type {Record<string, string>} */
const MAC_KEY_SYMBOLS = { Ctrl: "⌃", Alt: "⌥", Shift: "⇧", Meta: "⌘" };

/** @type {Map<string, Command>} */
const commandsById = new Map();

/** @param {Command[]} commands @param {AbortSignal} [signal] Unregisters the commands. */
export function addCommands(commands, signal) {
  for (const command of commands) {
    commandsById.set(command.id, command);
    signal?.addEventListener("abort", () => commandsById.delete(command.id));
  }
}

export const getAllCommands = () => [...commandsById.values()];

/** Returns the commands whose `when` condition holds. */
export const getAvailableCommands = () =>
  getAllCommands().filter((command) => command.when?.() ?? true);

/** @param {string} keys */
const parseShortcut = (keys) =>
  keys
    .replace("Chord", IS_MAC ? "Ctrl+Shift" : "Alt+Shift")
    .replace("Mod", IS_MAC ? "Meta" : "Ctrl")
    .split("+");

/** Formats `keys` in the platform's notation. @param {string} keys */
export const formatShortcut = (keys) =>
  parseShortcut(keys)
    .map((key) => (IS_MAC && MAC_KEY_SYMBOLS[key]) || key)
    .join(IS_MAC ? "" : "+");

/** A button for a command, with its shortcut in the tooltip. @param {Command} command */
export function createCommandButton({ icon, title, keys, run }) {
  const button = createIconButton(icon, title, run);
  if (keys) button.title = `${title} (${formatShortcut(keys)})`;
  return button;
}

/** @param {KeyboardEvent} event @param {string} keys */
function matchesShortcut(event, keys) {
  const parts = parseShortcut(keys);
  const modifiers = {
    Ctrl: event.ctrlKey,
    Alt: event.altKey,
    Shift: event.shiftKey,
    Meta: event.metaKey,
  };
  // Use the physical key if the layout or a modifier produces something other than a letter.
  const key = /^[a-z]$/i.test(event.key) ? event.key.toUpperCase() : event.code.replace("Key", "");
  return (
    key === parts.at(-1) &&
    Object.entries(modifiers).every(([name, isPressed]) => isPressed === parts.includes(name))
  );
}

addEventListener("keydown", (event) => {
  if (event.defaultPrevented || !(event.ctrlKey || event.altKey || event.metaKey)) return;
  const command = getAvailableCommands().find(({ keys }) => keys && matchesShortcut(event, keys));
  if (!command || document.querySelector(":modal")) return;
  event.preventDefault();
  command.run();
});
