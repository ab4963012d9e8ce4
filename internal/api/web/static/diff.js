// The changed lines of a diff.

/** @import {Diff} from "./types.js" */

const contextLines = 2;
// Past this many changed lines the search stops, and both texts are shown whole.
const mostChanges = 2000;

/** @typedef {{mark: " " | "-" | "+", text: string, line: number}} Row The line is its place in the old text, from 0. */

/**
 * Gives the lines that are removed and added, with a few round them. "@@ line N" starts each part that is not at the top.
 * @param {Diff} diff
 */
export function changedLines({ oldText = "", newText = "", linesOmitted = "0" }) {
  const rows = compare(split(oldText), split(newText));
  /** @type {string[]} */
  const out = [];
  let last = -2;
  rows.forEach(({ mark, text, line }, at) => {
    if (rows.slice(Math.max(at - contextLines, 0), at + contextLines + 1).every((row) => row.mark === " ")) return;
    const number = line + 1 + Number(linesOmitted);
    if (at > last + 1 && number > 1) out.push(`@@ line ${number}`);
    out.push(mark + text.replace(/\r?\n$/, ""));
    last = at;
  });
  return out.join("\n");
}

/** @param {string} text */
const split = (text) => (text ? text.split(/(?<=\n)/) : []);

/**
 * Myers's algorithm. Each round allows one more change, and keeps the path that gets furthest on each diagonal.
 * @param {string[]} before @param {string[]} after @returns {Row[]}
 */
function compare(before, after) {
  /** @typedef {{x: number, y: number, mark?: "-" | "+", from?: Path}} Path One change after the path before it, then equal lines up to x and y. */
  /** @param {Path} path */
  const slide = (path) => {
    for (; path.x < before.length && before[path.x] === after[path.y]; path.y++) path.x++;
    return path;
  };
  /** @type {(Path | undefined)[]} */
  let paths = [slide({ x: 0, y: 0 })];
  while (paths.length <= mostChanges) {
    const done = paths.find((path) => path?.x === before.length && path.y === after.length);
    if (done) {
      /** @type {Row[]} */
      const rows = [];
      for (let /** @type {Path | undefined} */ path = done; path; path = path.from) {
        const { x = 0, y = 0 } = path.from ?? {};
        for (let line = path.x - 1; line >= (path.mark === "-" ? x + 1 : x); line--) rows.push({ mark: " ", text: before[line], line });
        if (path.mark) rows.push({ mark: path.mark, text: path.mark === "-" ? before[x] : after[y], line: x });
      }
      return rows.reverse();
    }
    paths = [...paths, undefined].map((adding, at, all) => {
      const removing = all[at - 1];
      if (removing && removing.x < before.length && !(adding && adding.x > removing.x)) return slide({ x: removing.x + 1, y: removing.y, mark: "-", from: removing });
      return adding && adding.y < after.length ? slide({ x: adding.x, y: adding.y + 1, mark: "+", from: adding }) : undefined;
    });
  }
  return [
    ...before.map((text, line) => /** @type {Row} */ ({ mark: "-", text, line })),
    ...after.map((text) => /** @type {Row} */ ({ mark: "+", text, line: before.length })),
  ];
}
