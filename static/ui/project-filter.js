/** A filter by project, hidden while there is only one. */

import { watchState } from "../state/store.js";
import { h, setChildren } from "./dom.js";

/** @param {(slug: string) => void} onSelect Given "" for all. @param {AbortSignal} signal */
export function createProjectFilter(onSelect, signal) {
  const select = h("select", { class: "input", "aria-label": "Project" });
  select.addEventListener("change", () => onSelect(select.value));
  watchState(
    (state) => state.projects,
    (projects) => {
      const selectedSlug = select.value;
      const choices = [{ slug: "", name: "All projects" }, ...(projects ?? [])];
      setChildren(
        select,
        choices.map(({ slug, name }) => new Option(name, slug, false, slug === selectedSlug)),
      );
      select.hidden = choices.length < 3;
      if (select.value !== selectedSlug) onSelect(select.value);
    },
    signal,
  );
  return select;
}
