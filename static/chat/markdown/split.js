// Where to cut one very long block, so that drawing its end does not draw all of it again.

/** @typedef {import("./blocks.js").Token} Token */

export const CHUNK_LENGTH = 4_000;
// A cut shows in a paragraph or a table, and not in a list or in code.
const MIN_VISIBLE_SPLIT_LENGTH = 8_000;
// A cut inside one list item or quote loses its nesting, so their threshold is far higher.
const MIN_NESTED_SPLIT_LENGTH = 48_000;
// Enough of the end stays for a closing fence or a half-arrived row.
const TAIL_LENGTH = 200;

/**
 * @param {Token} token
 * @param {string} source The block, and any blank lines after it.
 * @returns {{head: string, rest: string} | null} `rest` reopens the fence or table that it is in.
 */
export function splitBlock(token, source) {
  const end = source.trimEnd().length - TAIL_LENGTH;
  if (
    end <
    (["list", "code"].includes(token.type)
      ? CHUNK_LENGTH - TAIL_LENGTH * 2
      : MIN_VISIBLE_SPLIT_LENGTH)
  )
    return null;
  if (token.type === "list" && token.items.length > 1) {
    const firstLine = token.items.at(-1).raw.split("\n", 1)[0].trim();
    const marker = new RegExp(`^ {0,${source.search(/\S/) + 1}}([-+*]|\\d+[.)])[ \\t]`, "gm");
    const starts = [...source.matchAll(marker)].map((match) => match.index);
    const index = starts.findLast((start) => source.slice(start).trimStart().startsWith(firstLine));
    if (index) return { head: source.slice(0, index), rest: source.slice(index) };
  }
  if (["list", "blockquote"].includes(token.type) && end < MIN_NESTED_SPLIT_LENGTH) return null;
  const fenced = token.type === "code" && !token.codeBlockStyle;
  const lines = fenced ? 1 : token.type === "table" ? 2 : 0;
  const opening = source.match(new RegExp(`^(?:.{0,2000}\\n){${lines}}`))?.[0] ?? "";
  const index = findBoundary(source, opening.length, end);
  return { head: source.slice(0, index), rest: opening + source.slice(index) };
}

/** After a line, or else a word, or else a character. @type {(s: string, from: number, to: number) => number} */
function findBoundary(source, from, to) {
  for (const separator of ["\n", " "]) {
    const index = source.lastIndexOf(separator, to);
    if (index > Math.max(from, to - CHUNK_LENGTH / 2)) return index + 1;
  }
  return /[\udc00-\udfff]/.test(source[to]) ? to + 1 : to;
}
