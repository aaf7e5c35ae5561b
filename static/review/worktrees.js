/** `<worktree-review project>`: a project's worktrees, each to read and to merge or discard. */

import { api, sendRequest } from "../api/client.js";
import { openConversation } from "../chat/progress.js";
import { openFormDialog } from "../editing/form-dialog.js";
import { copyPath } from "../files/paths.js";
import { statusBarItems } from "../shell/slots.js";
import { reloadOnEvents } from "../state/refresh.js";
import { getState, watchState } from "../state/store.js";
import { addCommands, createCommandButton } from "../ui/commands.js";
import {
  createButton,
  createConfirmButton,
  createEmptyState,
  createKeyedList,
  ErrorMessage,
} from "../ui/components.js";
import { guardConfirmation } from "../ui/confirmation.js";
import { Component, h, setAttributes, setChildren } from "../ui/dom.js";
import { formatCount, formatList } from "../ui/format.js";
import { createIcon, createIconButton, createStatusIcon } from "../ui/icons.js";
import { openWindow, showToast } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";
import { renderFileDiffs } from "./diff.js";

/** @import {State, Worktree} from "../state/types.js" */

/** @type {Record<Worktree["state"], [tone: string, label: string]>} */
export const WORKTREE_STATES = {
  open: ["waiting", "Not merged"],
  conflict: ["error", "Conflict"],
  merged: ["ok", "Merged"],
  discarded: ["idle", "Discarded"],
  empty: ["idle", "No changes"],
};

/** @param {State} state @param {string | null} slug */
const listWorktrees = ({ worktrees }, slug) =>
  [...worktrees.values()].filter(({ project, removed }) => project === slug && !removed);

/** A task names its worktree only once its first turn is over. @param {State} state @param {Worktree} worktree */
const isInUse = ({ unfinishedTasks: unfinished }, { id, conversation }) =>
  unfinished
    .values()
    .some(
      (task) =>
        task.worktree === id || (task.state === "running" && task.conversation === conversation),
    );

/** @param {Worktree} worktree */
const getWorktreePath = ({ id }) => `/api/worktrees/${encodeURIComponent(id)}`;

/** Opens the project's one window of worktrees, at this one. @param {string} project @param {string} id */
export function openWorktree(project, id) {
  openWindow("worktree-review", { project });
  for (const review of document.querySelectorAll("worktree-review")) {
    if (review instanceof WorktreeReview && review.getAttribute("project") === project)
      review.selectWorktree(id);
  }
}

class WorktreeReview extends Component {
  #errorMessage = new ErrorMessage();
  #list = h("div", { class: "trees", role: "group", "aria-label": "Worktrees" });
  #renderList = createKeyedList(
    this.#list,
    (/** @type {Worktree} */ { id }) => id,
    ({ id }) =>
      h("button", { type: "button", class: "worker", onclick: () => this.selectWorktree(id) }),
  );
  #bar = h("div", { class: "pane-bar" });
  #notice = h("div", { class: "tree-notice" });
  #diff = h("div", { class: "file-folds" });
  #body = h("div", { class: "pane-body", role: "group", tabindex: 0, "aria-label": "Changes" });
  /** @type {Worktree | undefined} */
  #worktree;
  #selectedId = "";
  #renderedVersion = "";
  #reload = () => {};

  focus() {
    this.#body.focus({ preventScroll: true });
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    setChildren(
      this,
      this.#list,
      this.#bar,
      this.#errorMessage.element,
      setChildren(this.#body, this.#notice, this.#diff),
    );
    this.#reload = reloadOnEvents(
      () =>
        this.#loadDiff().catch((error) => {
          this.#renderedVersion ||= "unreadable"; // the error stands in for the diff, so Merge is available
          this.#errorMessage.show(error);
        }),
      (event) => event.type === "turn" && event.conversation === this.#worktree?.conversation,
      signal,
    );
    watchState(
      (state) =>
        listWorktrees(state, this.getAttribute("project")).flatMap((worktree) => [
          worktree,
          isInUse(state, worktree),
        ]),
      () => this.#render(),
      signal,
    );
  }

  /** @param {string} id */
  selectWorktree(id) {
    this.#selectedId = id;
    this.#errorMessage.show();
    this.#render();
  }

  #render() {
    const state = getState();
    const worktrees = listWorktrees(state, this.getAttribute("project"));
    const previous = this.#worktree;
    const worktree = worktrees.find(({ id }) => id === this.#selectedId) ?? worktrees[0];
    this.#worktree = worktree;
    this.#list.hidden = worktrees.length < 2;
    this.#bar.hidden = !worktree;
    this.#renderList(worktrees).forEach((chip, index) => {
      const item = worktrees[index];
      const status = isInUse(state, item) ? "running" : item.state === "conflict" ? "error" : null;
      setAttributes(chip, { "aria-current": item === worktree && "true", title: item.branch });
      const count = h("span", { class: "faint" }, formatCount(item.files, "file"));
      setChildren(
        chip,
        status ? createStatusIcon(status) : createIcon("branch"),
        item.agent,
        " ",
        count,
      );
    });
    if (worktree?.id !== previous?.id) {
      this.#renderedVersion = "";
      setChildren(this.#diff);
    }
    if (!worktree) return void setChildren(this.#notice, createNoWorktrees());
    this.#showBar(worktree, isInUse(state, worktree));
    if (isInUse(state, worktree)) setChildren(this.#notice, createBusyNotice(worktree));
    else if (worktree.state === "conflict")
      setChildren(this.#notice, this.#createConflictNotice(worktree));
    else setChildren(this.#notice, !worktree.proved && createUnverifiedNotice(worktree));
    this.#reload();
  }

  /** @param {Worktree} worktree @param {boolean} busy */
  #showBar(worktree, busy) {
    const [tone, label] = WORKTREE_STATES[worktree.state];
    const merge = createButton("Merge", "primary small", () => this.#merge(worktree));
    guardConfirmation(merge, () => this.#renderedVersion || null);
    const remove = createButton("Discard…", "small", () => openDiscardDialog(worktree));
    merge.disabled = remove.disabled = busy;
    setChildren(
      this.#bar,
      h("code", { class: "truncate", title: worktree.path }, worktree.branch),
      h("span", { class: `fact is-${tone}` }, label),
      createIconButton("copy", "Copy the worktree's path", () => copyPath(worktree.path)),
      createIconButton("retry", "Read the changes again", this.#reload),
      remove,
      merge,
    );
  }

  async #loadDiff() {
    const worktree = this.#worktree;
    if (!worktree) return;
    const diff = await sendRequest(`${getWorktreePath(worktree)}/diff`).then(
      (response) => response.text(),
      (error) => (error.status === 404 ? "" : Promise.reject(error)), // merged meanwhile
    );
    const version = `${worktree.id} ${worktree.conflicts} ${diff}`;
    if (worktree.id !== this.#worktree?.id || version === this.#renderedVersion) return;
    this.#renderedVersion = version;
    const isTruncated = /^\[… [\d,]+ characters cut …\]$/m.test(diff);
    setChildren(
      this.#diff,
      isTruncated &&
        h(
          "p",
          { class: "chat-problem" },
          "This diff is too long to show whole. Its middle is left out.",
        ),
      diff
        ? renderFileDiffs(diff, worktree.conflicts)
        : h("p", { class: "faint" }, "It holds nothing that the checkout lacks."),
    );
  }

  /** @param {Worktree} worktree */
  async #merge(worktree) {
    this.focus();
    this.#errorMessage.show();
    this.#showBar(worktree, true);
    try {
      await api.post(`${getWorktreePath(worktree)}/merge`);
      showToast(`Merged ${worktree.agent}'s work into your files. Nothing was committed.`);
    } catch (error) {
      // A conflict has its own notice.
      const { message } = /** @type {Error} */ (error);
      if (!message.startsWith("Nothing was merged")) this.#errorMessage.show(error);
    }
    this.#render();
  }

  /** @param {Worktree} worktree */
  #createConflictNotice(worktree) {
    const { agent, conflicts } = worktree;
    return h(
      "div",
      { class: "callout is-error", role: "alert" },
      createIcon("warning"),
      h(
        "div",
        {},
        h("b", {}, `It conflicts with your files in ${formatList(conflicts.slice(0, 20))}`),
        h("div", {}, "Nothing was merged. Edit either side and merge again, or discard it."),
      ),
      createConfirmButton(`Ask ${agent} to resolve`, "small", () => {
        this.focus();
        api.post(`${getWorktreePath(worktree)}/resolve`).catch(this.#errorMessage.show);
      }),
    );
  }
}

const createNoWorktrees = () =>
  createEmptyState(
    "branch",
    "Nothing to merge",
    "An agent with isolation: worktree works on a copy of the project. Its changes wait here for you.",
  );

/** @param {Worktree} worktree @param {string} tone @param {"info" | "warning"} iconName @param {string} text */
const createCallout = (worktree, tone, iconName, text) =>
  h(
    "div",
    { class: `callout is-${tone}` },
    createIcon(iconName),
    h("div", {}, text),
    createButton("Open chat", "small", () => openConversation(worktree)),
  );

/** @param {Worktree} worktree */
const createBusyNotice = (worktree) =>
  createCallout(worktree, "running", "info", `${worktree.agent} is still working here`);

/** @param {Worktree} worktree */
const createUnverifiedNotice = (worktree) =>
  createCallout(worktree, "needs-you", "warning", "The task that made this failed or was stopped");

/** @param {Worktree} worktree */
function openDiscardDialog(worktree) {
  const { dialog, confirm, cancel } = openFormDialog({
    title: `Discard ${worktree.agent}'s work?`,
    body: [
      h(
        "p",
        {},
        "Its worktree and the branch ",
        h("code", {}, worktree.branch),
        " are deleted, with all that was not merged. This cannot be undone.",
      ),
    ],
    action: "Discard",
    async submit() {
      await api.delete(getWorktreePath(worktree));
      dialog.close();
    },
  });
  confirm.className = "button danger";
  cancel.focus();
}

/** In the taskbar, while there is a worktree. */
class WorktreesButton extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const project = this.getAttribute("project") ?? "";
    /** @type {import("../ui/commands.js").Command} */
    const command = {
      id: "worktrees",
      title: "Worktrees to review",
      icon: "branch",
      run: () => project && openWindow("worktree-review", { project }),
    };
    addCommands([command], signal);
    const button = createCommandButton(command);
    button.classList.add("labelled");
    this.className = "bar-item";
    setChildren(this, button);
    watchState(
      (state) => listWorktrees(state, project).length,
      (count) => {
        this.hidden = !count;
        button.ariaLabel = `${formatCount(count, "worktree")} to review`;
        setChildren(button, createIcon("branch"), h("span", {}, formatCount(count, "worktree")));
      },
      signal,
    );
  }
}

customElements.define("worktree-review", WorktreeReview);
customElements.define("worktrees-button", WorktreesButton);
windowKinds.set("worktree-review", { icon: "branch", getHeading: () => ({ title: "Worktrees" }) });
statusBarItems.unshift("worktrees-button");
