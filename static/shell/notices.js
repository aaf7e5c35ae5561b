/** The banners above the graph: a lost connection, project errors, and changes to approve. */

import { api } from "../api/client.js";
import { reconnect } from "../api/event-stream.js";
import { loadSetting, saveSetting } from "../state/storage.js";
import { watchState } from "../state/store.js";
import {
  createButton,
  createConfirmButton,
  createKeyedList,
  renderInlineCode,
} from "../ui/components.js";
import { h, setChildren } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { showErrorToast } from "../ui/intents.js";

/** @import {Child} from "../ui/dom.js" */
/** @import {Question} from "../api/schema.d.ts" */
/** @import {State} from "../state/types.js" */

/**
 * @param {"error" | "needs-you" | "idle"} tone @param {import("../ui/icons.js").IconName} iconName
 * @param {string} title @param {Child[]} body @param {Child[]} [buttons]
 */
const createBanner = (tone, iconName, title, body, buttons = []) =>
  h(
    "div",
    { class: `banner is-${tone}`, role: tone === "idle" ? "status" : "alert" },
    createIcon(iconName),
    h("div", { class: "banner-text" }, h("strong", {}, title), body),
    h("div", { class: "banner-buttons" }, buttons),
  );

/** @param {string[]} lines */
const createList = (lines) =>
  h(
    "ul",
    {},
    lines.map((line) => h("li", {}, renderInlineCode(line))),
  );

/** @param {AbortSignal} signal */
export function createConnectionNotice(signal) {
  const container = h("div");
  const description = "What you see may be out of date. Reconnecting…";
  const createLostBanner = () =>
    createBanner(
      "error",
      "warning",
      "Connection lost",
      [h("span", {}, description)],
      [createButton("Try now", "", reconnect)],
    );
  watchState(
    (state) => state.connection === "lost",
    (isLost) => setChildren(container, isLost && createLostBanner()),
    signal,
  );
  return container;
}

/** @param {string} slug @param {AbortSignal} signal */
export function createProjectNotices(slug, signal) {
  const [errorContainer, changeContainer, warningContainer] = [h("div"), h("div"), h("div")];
  /** @param {State} state */
  const getProject = (state) => state.projects?.find((project) => project.slug === slug);
  /** @param {State} state */
  const getChangeQuestions = (state) =>
    [...state.questions.values()].filter(
      (question) => question.kind === "change" && question.project === slug && !question.agent,
    );
  watchState(
    (state) => getProject(state)?.error,
    (error) =>
      setChildren(
        errorContainer,
        error &&
          createBanner("error", "error", "This project cannot be read", [createList([error])]),
      ),
    signal,
  );
  watchState(
    getChangeQuestions,
    createKeyedList(changeContainer, ({ id }) => id, createChangeNotice),
    signal,
  );
  watchState(
    (state) => {
      // A change that awaits approval also appears in `warnings`: omit the duplicate.
      const pendingChanges = getChangeQuestions(state).flatMap((question) => question.changes);
      return (
        getProject(state)?.warnings.filter(
          (line) => !pendingChanges.some((change) => line.endsWith(change)),
        ) ?? []
      );
    },
    (warnings) => {
      const key = `dismissed.${slug}`;
      const dismissed = loadSetting(key, /** @type {string[]} */ ([]));
      const newWarnings = warnings.filter((warning) => !dismissed.includes(warning));
      const dismiss = () => {
        saveSetting(key, warnings);
        setChildren(warningContainer);
      };
      const title = newWarnings.length > 1 ? "Warnings" : "Warning";
      setChildren(
        warningContainer,
        newWarnings.length > 0 &&
          createBanner(
            "idle",
            "warning",
            title,
            [createList(newWarnings)],
            [createButton("Dismiss", "ghost", dismiss)],
          ),
      );
    },
    signal,
  );
  return [errorContainer, changeContainer, warningContainer];
}

/** @param {Question} question */
function createChangeNotice({ id, title, changes }) {
  /** @param {boolean} allow */
  const createAnswerHandler = (allow) => () =>
    api.post(`/api/questions/${id}`, { allow }).catch(showErrorToast);
  const buttons = [
    createConfirmButton("Keep as it was", "", createAnswerHandler(false)),
    createConfirmButton("Approve", "primary", createAnswerHandler(true)),
  ];
  return createBanner("needs-you", "lock", title, [createList(changes)], buttons);
}
