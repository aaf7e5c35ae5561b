/** A project's tab, which shows whether it has unfinished tasks or open questions. */

import { watchState } from "../state/store.js";
import { h, setAttributes, setChildren } from "../ui/dom.js";
import { createIcon, createStatusIcon } from "../ui/icons.js";

/** @import {Project} from "../state/types.js" */

export const createScriptedBadge = () =>
  h(
    "span",
    { class: "badge", title: "Its replies come from a script, not from a model" },
    "scripted",
  );

/** @param {Project} project @param {() => void} onSelect @param {AbortSignal} signal */
export function createProjectTab({ slug, name, root, scripted, error }, onSelect, signal) {
  const tab = h("button", {
    type: "button",
    class: "tab",
    "data-project": slug,
    onclick: onSelect,
  });
  /** @param {Iterable<{project: string | null}>} items */
  const countInProject = (items) => [...items].filter(({ project }) => project === slug).length;
  watchState(
    (state) =>
      /** @type {const} */ ([
        countInProject(state.questions.values()),
        countInProject(state.unfinishedTasks.values()) > 0,
      ]),
    ([questionCount, isBusy]) => {
      const status = error ? "error" : questionCount ? "needs-you" : isBusy ? "running" : null;
      const note = error ? "has an error" : questionCount ? "need you" : isBusy && "is working";
      setAttributes(tab, { title: root });
      setChildren(
        tab,
        status ? createStatusIcon(status) : createIcon("diamond"),
        h("span", { class: "truncate" }, name),
        scripted && createScriptedBadge(),
        questionCount > 0 && h("span", { class: "count" }, questionCount),
        note && h("span", { class: "visually-hidden" }, note),
      );
    },
    signal,
  );
  return tab;
}
