/** The dialog that lists the keyboard shortcuts. */

import { formatShortcut, getAllCommands } from "../ui/commands.js";
import { openDialog } from "../ui/dialog.js";
import { h } from "../ui/dom.js";

const CONTEXT_SHORTCUTS = {
  "On the graph": [
    ["Go to another agent", "Arrows"],
    ["Open its chat", "Enter"],
    ["Fold or unfold it", "F"],
    ["Move it", "Shift+Arrows"],
    ["Zoom in, zoom out, fit", "+", "−", "0"],
  ],
  "In a window": [
    ["Stop the agent", "Esc"],
    ["Move it, from its title", "Arrows"],
    ["Resize it, from its title", "Shift+Arrows"],
  ],
};

export function showShortcuts() {
  const globalShortcuts = getAllCommands().flatMap(({ title, keys }) =>
    keys ? [[title, formatShortcut(keys)]] : [],
  );
  const groups = Object.entries({ Anywhere: globalShortcuts, ...CONTEXT_SHORTCUTS }).map(
    ([heading, rows]) =>
      h(
        "section",
        { class: "shortcuts" },
        h("h3", {}, heading),
        h(
          "dl",
          {},
          rows.flatMap(([description, ...keys]) => [
            h("dt", {}, description),
            h(
              "dd",
              {},
              keys.map((key) => h("kbd", {}, key)),
            ),
          ]),
        ),
      ),
  );
  openDialog("Keyboard shortcuts", groups);
}
