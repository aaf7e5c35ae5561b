// `<question-card>`: something that waits on the user. Set `question` before adding it.

import { api } from "../api/client.js";
import { getState, watchState } from "../state/store.js";
import { createButton, createConfirmButton, renderInlineCode } from "../ui/components.js";
import { Component, h, setChildren } from "../ui/dom.js";
import { formatCount } from "../ui/format.js";
import { createStatusIcon } from "../ui/icons.js";
import { renderToolInput } from "./tool.js";

/** @import {Answer, Choice, Question} from "../api/schema.d.ts" */
/** @import {State} from "../state/types.js" */

const BUTTON_LABELS = {
  approval: ["Allow", "Deny"],
  question: ["Answer", "Skip"],
  change: ["Approve", "Refuse"],
  wait: ["Wait", "Do not wait"],
};
let groupCount = 0;

export class QuestionCard extends Component {
  /** @type {Question | undefined} */
  question;
  #fields = h("fieldset");
  #errorMessage = h("p", { class: "chat-problem", role: "alert", hidden: true });

  /** @param {AbortSignal} signal */
  mount(signal) {
    if (!this.question || this.firstChild) return;
    const { kind, agent, task, title, tool, pattern, choices, changes } = this.question;
    const [acceptLabel, denyLabel] = BUTTON_LABELS[kind];
    const choiceFields = choices.map(createChoiceField);
    const note = h("input", { class: "input", hidden: true, "aria-label": "What to do instead" });
    note.placeholder = "What to do instead";
    /** The questions that come before a task may be left open. @param {State} state */
    const isForm = ({ tasks }) => tasks.get(task ?? "")?.reason === "answers";
    const hint = h("span", { class: "faint" });
    const head = h("b");
    const accept = () => {
      const answers = choiceFields
        .map((field) => [field.question, field.answer()])
        .filter(([, value]) => value);
      const canSubmit = answers.length === choiceFields.length || isForm(getState());
      if (canSubmit) this.#submitAnswer({ allow: true, answers: Object.fromEntries(answers) });
      else this.#showError("Pick an option or type an answer to each question.");
    };
    const deny = () => this.#submitAnswer({ allow: false, message: note.value });
    const addNoteButton = createButton("Add a note", "ghost", () => {
      note.hidden = false;
      note.focus();
      addNoteButton.hidden = true;
    });
    const acceptButton = createConfirmButton(acceptLabel, "primary", accept);
    const denyButton = createConfirmButton(denyLabel, "", deny);
    const allowAlways = () => this.#submitAnswer({ allow: true, always: true });
    const heading = tool
      ? `${agent} wants to use ${tool.name}`
      : choices.length
        ? `${agent} asks`
        : title;
    this.role = "group";
    watchState(
      isForm,
      (form) => {
        this.ariaLabel = head.textContent = form ? title : heading;
        hint.textContent = form ? `${formatCount(choices.length, "question")}, all optional` : "";
      },
      signal,
    );
    const body = h(
      "div",
      { class: "question-body", tabindex: 0 },
      tool?.diff && h("code", {}, tool.title),
      tool && (renderToolInput(tool) ?? h("code", {}, tool.title)),
      changes.length > 0 &&
        h(
          "ul",
          {},
          changes.map((change) => h("li", {}, renderInlineCode(change))),
        ),
      choiceFields.map((field) => field.element),
    );
    const more = createOverflowButton(body, signal);
    const header = h("p", { class: "question-head" }, createStatusIcon("needs-you"), head, more);
    setChildren(
      this.#fields,
      h("div", { class: "question-subject" }, header, body),
      note,
      this.#errorMessage,
      h(
        "div",
        { class: "question-actions" },
        acceptButton,
        pattern &&
          createConfirmButton(
            ["Always allow ", h("code", { class: "truncate" }, pattern)],
            "always",
            allowAlways,
          ),
        denyButton,
        kind === "approval" && addNoteButton,
        hint,
      ),
    );
    this.append(this.#fields);
    this.addEventListener("keydown", (event) => {
      if (isComposing(event) || !(event.target instanceof HTMLInputElement)) return;
      if (event.key === "Enter") {
        event.preventDefault(); // or it would also submit a form around the card
        (event.target === note ? denyButton : acceptButton).click();
      } else if (event.key === "Escape" && event.target === note) {
        event.preventDefault();
        [note.value, note.hidden, addNoteButton.hidden] = ["", true, false];
        addNoteButton.focus();
      }
    });
  }

  /** @param {Partial<Answer>} answer */
  async #submitAnswer(answer) {
    this.dispatchEvent(new Event("answering", { bubbles: true }));
    this.#fields.disabled = true;
    try {
      await api.post(`/api/questions/${encodeURIComponent(this.question?.id ?? "")}`, answer);
    } catch (error) {
      this.#fields.disabled = false;
      this.#showError(/** @type {Error} */ (error).message);
    }
  }

  /** @param {string} message */
  #showError(message) {
    this.#errorMessage.textContent = message;
    this.#errorMessage.hidden = false;
  }
}
customElements.define("question-card", QuestionCard);

/** @param {Question} question */
export const createQuestionCard = (question) => Object.assign(new QuestionCard(), { question });

/** Whether the key belongs to an input method. Safari says so only by its code. @param {KeyboardEvent} event */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** Shown while `body` has content below its visible part. @param {HTMLElement} body @param {AbortSignal} signal */
function createOverflowButton(body, signal) {
  const more = createButton("More below", "small more", () =>
    body.scrollBy(0, body.clientHeight * 0.8),
  );
  const update = () => {
    const hasMore = body.scrollHeight - body.scrollTop - body.clientHeight > 8;
    more.classList.toggle("at-end", !hasMore);
  };
  const observer = new ResizeObserver(update);
  observer.observe(body);
  signal.addEventListener("abort", () => observer.disconnect());
  body.addEventListener("scroll", update);
  return more;
}

/** @param {Choice} choice */
function createChoiceField({ question, options, multiple }) {
  groupCount += 1;
  const type = multiple ? "checkbox" : "radio";
  const boxes = options.map(({ label }) =>
    h("input", { type, name: `choice-${groupCount}`, value: label }),
  );
  const placeholder = options.length ? "Something else" : "Your answer";
  const other = h("input", { class: "input", placeholder, "aria-label": placeholder });
  const labels = options.map(({ label, description }, index) =>
    h(
      "label",
      {},
      boxes[index],
      h("span", {}, label, " ", h("span", { class: "muted" }, description)),
    ),
  );
  const element = h("fieldset", { class: "choice" }, h("legend", {}, question), labels, other);
  element.addEventListener("input", ({ target }) => {
    if (multiple) return;
    if (target !== other) other.value = "";
    else for (const box of boxes) box.checked = false;
  });
  const getSelectedValues = () => boxes.filter((box) => box.checked).map((box) => box.value);
  const answer = () => [...getSelectedValues(), other.value.trim()].filter(Boolean).join(", ");
  return { question, element, answer };
}
