// A long reply is kept in parts, so that only its end is drawn again as it grows.

const partLength = 8000;

/**
 * Cuts Markdown where it does not show: between two blocks if it can, and else after a line.
 * A block of code that is cut is opened again in the next part.
 * @param {string} text
 * @returns {string[]} At least one part.
 */
export function inParts(text) {
  const parts = [];
  while (text.length > partLength) {
    const { at, fence } = cutPoint(text.slice(0, partLength));
    parts.push(text.slice(0, at));
    text = fence + text.slice(at);
  }
  return [...parts, text];
}

/** @param {string} head @returns {{at: number, fence: string}} */
function cutPoint(head) {
  let [betweenBlocks, afterLine, fence] = [0, 0, ""];
  for (const line of head.split("\n").slice(0, -1)) {
    const [, mark = "", rest = ""] = /^ *(`{3,50}|~{3,50})([^`]*)$/.exec(line) ?? [];
    if (!fence) fence = mark;
    else if (mark.startsWith(fence) && !rest.trim()) fence = "";
    // What is indented belongs to the list item before it.
    if (!line.trim() && !fence && /\S/.test(head.charAt(afterLine + line.length + 1))) betweenBlocks = afterLine + line.length + 1;
    afterLine += line.length + 1;
  }
  const worthwhile = partLength / 8;
  if (betweenBlocks > worthwhile) return { at: betweenBlocks, fence: "" };
  const at = [afterLine, head.lastIndexOf(" ") + 1].find((at) => at > worthwhile) ?? head.replace(/[\ud800-\udbff]$/, "").length;
  return { at, fence: fence && `${fence}\n` };
}
