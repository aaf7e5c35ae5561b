/** `<question-inbox>`: the open questions of every project, and its button in the top bar. */

import { createQuestionCard } from "../chat/question-card.js";
import { createQuestionList } from "../chat/question-list.js";
import { topBarItems } from "../shell/slots.js";
import { getState, watchState } from "../state/store.js";
import { addCommands, createCommandButton } from "../ui/commands.js";
import { createButton, createEmptyState } from "../ui/components.js";
import { Component, h, setChildren, setText } from "../ui/dom.js";
import { formatTime } from "../ui/format.js";
import { createIcon } from "../ui/icons.js";
import { openChat, openWindow } from "../ui/intents.js";
import { windowKinds } from "../windows/kinds.js";
import { createNotificationSwitch } from "./notifications.js";

/** @import {Question} from "../api/schema.d.ts" */

class QuestionInbox extends Component {
  #body = h("div", { class: "pane-body", role: "group", tabindex: 0, "aria-label": "Questions" });

  // Focuses the list and not a card's button, which an accidental Enter would activate.
  focus() {
    this.#body.focus({ preventScroll: true });
  }

  /** @param {AbortSignal} signal */
  mount(signal) {
    const list = h("ul", { class: "inbox-list" });
    const summary = h("span", { class: "truncate faint", role: "status" });
    const emptyState = createEmptyState(
      "inbox",
      "Nothing needs you",
      "Approvals and questions from every project wait here. Turn on notifications to hear of them from another window.",
    );
    const renderQuestions = createQuestionList(list, createInboxItem);
    setChildren(
      this,
      h("div", { class: "pane-bar" }, summary, createNotificationSwitch(signal)),
      setChildren(this.#body, list, emptyState),
    );
    watchState(
      (state) => state.questions,
      (questions) => {
        renderQuestions([...questions.values()].sort((a, b) => a.at - b.at));
        emptyState.hidden = questions.size > 0;
        list.hidden = !questions.size;
        setText(summary, questions.size ? `${questions.size} waiting, oldest first` : "");
      },
      signal,
    );
    this.addEventListener("answering", () => this.focus(), { signal });
  }
}

/** @param {Question} question */
function createInboxItem(question) {
  const { project, agent, task, at } = question;
  const { projects, tasks } = getState();
  const name = projects?.find(({ slug }) => slug === project)?.name ?? project;
  return h(
    "li",
    {},
    h(
      "div",
      { class: "inbox-origin" },
      createIcon("diamond"),
      h("b", {}, name),
      h("span", { class: "truncate" }, tasks.get(task ?? "")?.title),
      h("time", {}, formatTime(at)),
      project && agent && createButton("Open chat", "ghost small", () => openChat(project, agent)),
    ),
    createQuestionCard(question),
  );
}

/** @type {import("../ui/commands.js").Command} */
const inboxCommand = {
  id: "inbox",
  title: "Inbox",
  icon: "inbox",
  keys: "Chord+Q",
  run: () => openWindow("question-inbox", {}),
};

class InboxButton extends Component {
  /** @param {AbortSignal} signal */
  mount(signal) {
    const button = createCommandButton(inboxCommand);
    this.className = "bar-item";
    setChildren(this, button);
    watchState(
      (state) => state.questions.size,
      (count) => {
        button.ariaLabel = count ? `Inbox: ${count} waiting` : "Inbox";
        setChildren(button, createIcon("inbox"), count > 0 && h("span", { class: "count" }, count));
      },
      signal,
    );
  }
}

customElements.define("question-inbox", QuestionInbox);
customElements.define("inbox-button", InboxButton);
windowKinds.set("question-inbox", { icon: "inbox", getHeading: () => ({ title: "Inbox" }) });
addCommands([inboxCommand]);
topBarItems.push("inbox-button");
