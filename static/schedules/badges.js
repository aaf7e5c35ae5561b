/** A clock on the node of each agent that has an active schedule. */

import { getState } from "../state/store.js";
import { createSvg } from "../ui/dom.js";
import { ICON_PATHS } from "../ui/icons.js";

/** @param {ReadonlyMap<string, import("../graph/node.js").GraphNode>} nodes @param {string} project */
export function renderScheduleBadges(nodes, project) {
  const active = [...getState().schedules.values()].filter(
    (schedule) => schedule.state === "active" && schedule.project === project,
  );
  const agents = new Set(active.map((schedule) => schedule.agent));
  for (const [id, { button, rect }] of nodes) {
    const badge = button.querySelector(".schedule-badge");
    if (!agents.has(id)) badge?.remove();
    else if (!badge)
      button.append(
        createSvg(
          "g",
          { class: "schedule-badge", transform: `translate(${rect.width - 12} -8)` },
          createSvg("title", {}, "Has a schedule"),
          createSvg("circle", { cx: 8, cy: 8, r: 9 }),
          createSvg("path", { d: ICON_PATHS.queued }),
        ),
      );
  }
}
