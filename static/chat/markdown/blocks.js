// Markdown source to blocks, and blocks to safe DOM.

import purify from "../../vendor/dompurify/purify.js";
import { Marked } from "../../vendor/marked/marked.js";
import { wrapCodeBlock } from "./code.js";

/** @typedef {import("../../vendor/marked/marked.js").Token} Token */
/** @typedef {import("../../vendor/marked/marked.js").Links} Links */
/** @typedef {{token: Token, start: number}} Block */

const SANITIZER_OPTIONS = {
  ALLOWED_TAGS: [
    ..."p br hr h1 h2 h3 h4 h5 h6 blockquote ul ol li pre code a em strong del".split(" "),
    ..."table thead tbody tr th td span".split(" "),
  ],
  ALLOWED_ATTR: ["href", "title", "class", "start", "align"],
  ALLOW_DATA_ATTR: false,
  RETURN_DOM_FRAGMENT: /** @type {const} */ (true),
};

/** What was left of the source as each top-level token began. A token's `raw` is not exact. */
let lexing = { tokens: /** @type {Token[]} */ ([]), left: /** @type {number[]} */ ([]) };

const marked = new Marked({
  // Without these two, `Vec<T>` and every other piece of HTML is text.
  tokenizer: { html: () => undefined, tag: () => undefined },
  renderer: {
    checkbox: ({ checked }) => `<span class="check">${checked ? "☑" : "☐"}</span> `,
    image(token) {
      return this.link({
        ...token,
        type: "link",
        tokens: [createTextToken(token.text || token.href)],
      });
    },
  },
  extensions: [
    {
      name: "position",
      level: "block",
      tokenizer(source, tokens) {
        if (tokens === lexing.tokens) lexing.left[tokens.length] = source.length;
        return undefined;
      },
    },
  ],
});

/** @param {string} raw @returns {Token} */
const createTextToken = (raw) => ({ type: "text", raw, text: raw });

/**
 * @param {string} source
 * @param {{breaks: boolean, links: Links}} options `links` gains the definitions in the source.
 * @returns {Block[]}
 */
export function lexBlocks(source, { breaks, links }) {
  const lexer = new marked.Lexer({ ...marked.defaults, breaks });
  lexer.tokens.links = links;
  lexing = { tokens: lexer.tokens, left: [] };
  try {
    return lexer
      .lex(source)
      .map((token, index) => ({ token, start: source.length - lexing.left[index] }))
      .filter(({ token }) => token.type !== "space");
  } catch {
    // Thousands of nested quotes or lists overflow the stack.
    const token = {
      type: "paragraph",
      raw: source,
      text: source,
      tokens: [createTextToken(source)],
    };
    return [{ token, start: 0 }];
  }
}

/** @param {Block[]} blocks @returns {HTMLElement[]} */
export function renderBlocks(blocks) {
  if (!blocks.length) return [];
  const fragment = purify.sanitize(
    marked.parser(blocks.map((block) => block.token)),
    SANITIZER_OPTIONS,
  );
  for (const link of fragment.querySelectorAll("a")) sanitizeLink(link);
  for (const pre of fragment.querySelectorAll("pre")) wrapCodeBlock(pre);
  for (const table of fragment.querySelectorAll("table")) table.tabIndex = 0; // it can scroll
  return /** @type {HTMLElement[]} */ ([...fragment.children]);
}

/** Makes `link` open a new tab or a file, so that it never navigates this page. @param {Element} link */
function sanitizeLink(link) {
  const href = link.getAttribute("href") ?? "";
  if (/^(https?:\/\/|mailto:)/i.test(href)) {
    link.setAttribute("target", "_blank");
    link.setAttribute("rel", "noopener noreferrer");
    link.setAttribute("title", href);
  } else if (/^(?!\/\/)[^:#?]+(:\d+)*(#.*)?$/.test(href)) {
    const path = href.replace(/(:\d+)*(#.*)?$/, "");
    link.setAttribute("data-path", path.replace(/(%[\da-f]{2})+/gi, decodePercentEscapes));
    link.setAttribute("href", "#");
  } else {
    link.replaceWith(...link.childNodes);
  }
}

/** Unlike `decodeURI`, this never throws. @param {string} escapes */
const decodePercentEscapes = (escapes) => new URLSearchParams(`path=${escapes}`).get("path") ?? "";
