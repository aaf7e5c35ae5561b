// The card that replaces any tag other than a dispatch in a reply.

import { h } from "../ui/dom.js";
import { createIcon } from "../ui/icons.js";
import { createDisclosure, createPreformatted } from "./fold.js";

/** @import {IconName} from "../ui/icons.js" */
/** @import {Span} from "../api/schema.d.ts" */
/** @typedef {(body: HTMLElement, attributes: Span["attributes"]) => HTMLElement} CalloutRenderer */

/** @param {string} tone @param {IconName} iconName @param {string} title @returns {CalloutRenderer} */
const createCalloutRenderer = (tone, iconName, title) => (body) =>
  h(
    "div",
    { class: `callout is-${tone}` },
    createIcon(iconName),
    h("div", {}, h("b", {}, title), body),
  );

/** @param {IconName} iconName @param {string} title @param {HTMLElement} body */
const createCollapsedCard = (iconName, title, body) =>
  createDisclosure(
    "card artifact",
    [createIcon(iconName), h("span", { class: "truncate" }, title)],
    () => body,
  );

/** @type {Record<string, CalloutRenderer | undefined>} Those whose body is a sentence or two. */
const CALLOUTS = {
  blocked: createCalloutRenderer("error", "warning", "Blocked"),
  remember: createCalloutRenderer("idle", "memory", "Shared with the team"),
  schedule: createCalloutRenderer("idle", "queued", "Asks for a schedule"),
  schedule_stop: createCalloutRenderer("idle", "queued", "Ends its schedule"),
};

/** @param {Span} span @returns {import("./reply.js").TagCard} */
export function createTagCard({ name, attributes }) {
  const renderCallout = CALLOUTS[name];
  const body = renderCallout ? h("div", { class: "plain" }) : createPreformatted("");
  const element =
    renderCallout?.(body, attributes) ??
    (name === "questions"
      ? createCollapsedCard("chat", "Questions before it starts", body)
      : createCollapsedCard("file", attributes.path ?? name, body));
  return {
    element,
    add(text) {
      const visibleText = body.firstChild ? text : text.replace(/^\s*\n/, "");
      if (visibleText) body.append(visibleText);
    },
  };
}
