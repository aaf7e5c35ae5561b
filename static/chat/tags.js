// Splits a message into prose and the bodies of its tags, as text and spans arrive. No DOM.

/** @import {Span} from "../api/schema.d.ts" */
/** @typedef {{span: Span | null, text: string}} TextSegment */

const TAG_NAMES = [
  "dispatch",
  "blocked",
  "artifact",
  "remember",
  "questions",
  "schedule",
  "schedule_stop",
];
const MAX_TAG_LENGTH = 400;

export class TagSplitter {
  #buffer = "";
  #position = 0; // of the buffer's start in the message, in code points like the spans
  #index = 0; // of the span that is being read, or comes next
  #currentSpanStart = -1; // the start of the latest span that was reached

  /** @param {string} text */
  append(text) {
    this.#buffer += text;
  }

  /**
   * What can be shown now. Null if a span covers text that was already returned: the caller must restart.
   * @param {Span[]} spans By start.
   * @param {boolean} isComplete Whether the message has ended.
   * @returns {TextSegment[] | null}
   */
  takeSegments(spans, isComplete) {
    if (this.#conflictsWithEmitted(spans)) return null;
    /** @type {TextSegment[]} */
    const segments = [];
    for (; this.#index < spans.length; this.#index += 1) {
      const span = spans[this.#index];
      segments.push({ span: null, text: this.#read(span.start) });
      if (this.#position < span.start) return segments;
      this.#currentSpanStart = span.start;
      this.#read(span.body_start);
      const text = span.body_end === null ? this.#readOpen(isComplete) : this.#read(span.body_end);
      segments.push({ span, text });
      if (span.end === null) return segments;
      this.#read(span.end);
      if (this.#position < span.end) return segments;
    }
    return [...segments, { span: null, text: this.#readOpen(isComplete) }];
  }

  /** @param {Span[]} spans */
  #conflictsWithEmitted(spans) {
    const span = spans[this.#index];
    if (span?.start === this.#currentSpanStart) return this.#position > (span.body_end ?? Infinity);
    const previous = spans[this.#index - 1]?.start ?? -1;
    return (
      previous !== this.#currentSpanStart || (span !== undefined && span.start < this.#position)
    );
  }

  /** Up to a position, or `units` of the buffer. @param {number} position */
  #read(position, units = this.#buffer.length) {
    let offset = 0;
    for (; offset < units && this.#position < position; this.#position += 1) {
      offset += (this.#buffer.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1;
    }
    const text = this.#buffer.slice(0, offset);
    this.#buffer = this.#buffer.slice(offset);
    return text;
  }

  /** Reads the buffer, except for a possible partial tag at its end. @param {boolean} isComplete */
  #readOpen(isComplete) {
    const partialTag = isComplete
      ? null
      : /<\s*\/?\s*(\w*)([^<>`]*)$/.exec(this.#buffer.slice(-MAX_TAG_LENGTH));
    const partialName = partialTag?.[1].toLowerCase() ?? "";
    const shouldBuffer =
      partialTag &&
      TAG_NAMES.some((name) =>
        partialTag[2] ? name === partialName : name.startsWith(partialName),
      );
    return this.#read(Infinity, this.#buffer.length - (shouldBuffer ? partialTag[0].length : 0));
  }
}
