// Drawing spans over the text, and finding the place in it that the pointer is at.
import { $, hueOf, make } from "./dom.js";

const LANE = 19; // pixels, as in page.css
const MIN_LANES = 2;

export const scoreOf = (span) => (span.suggested && span.score < 1 ? `${Math.floor(100 * span.score)}%` : "");
export const stateOf = (span) => (span.suggested ? "suggested" : "confirmed");

export function drawMarks(draft, labels, onPick) {
  const names = draft.spans.map((span) =>
    make("div", { className: `name ${stateOf(span)}`, hue: hueOf(labels, span.label), onclick: () => onPick(span) },
      span.label, span.suggested && ` ${scoreOf(span) || "?"}`),
  );
  $("marks").replaceChildren(...names);
  const widths = names.map((name) => name.offsetWidth);
  const lanes = lanesOf(draft, widths);
  $("text").style.setProperty("--lanes", Math.max(MIN_LANES, ...lanes.map((lane) => lane + 1)));

  const [marks, room] = [[], $("paper").offsetWidth];
  const mark = (className, box, hue) => marks.push(placed(make("div", { className, hue }), box));
  draft.spans.map((span) => linesOf(draft, span)).forEach((lines, index) => {
    const span = draft.spans[index];
    const [hue, state] = [hueOf(labels, span.label), stateOf(span)];
    const under = (line) => line.top + line.height + LANE * lanes[index];
    for (const line of lines) {
      mark(`box ${state}`, line, hue);
      if (lanes[index] || !span.suggested) mark(`bar ${state}`, { left: line.left, width: line.width, top: under(line) }, hue);
    }
    if (!lines.length) return;
    placed(names[index], { left: Math.min(lines[0].left, room - widths[index]), top: under(lines[0]) });
  });
  $("marks").append(...marks);
}

// The picked span with its handles, or else the selection and the caret.
export function drawCursor(draft) {
  const mark = (className, box) => placed(make("div", { className }), box);
  const edge = (className, { left, top, height }, across = 0) => mark(className, { left: left + across, top, height });
  const lines = linesOf(draft, draft.picked ?? draft.selection);
  const edges = draft.picked
    ? [edge("handle start", lines[0]), edge("handle end", lines.at(-1), lines.at(-1).width)]
    : linesOf(draft, { start: draft.caret, end: draft.caret }).slice(0, 1).map((line) => edge("caret", line));
  $("cursor").replaceChildren(...lines.map((line) => mark(draft.picked ? "picked" : "selection", line)), ...edges);
}

// Shorter spans lie nearer the text. A span goes below any that it, or its name, would touch.
function lanesOf(draft, nameWidths) {
  const [taken, lanes, room] = [new Map(), [], $("paper").offsetWidth];
  const length = (index) => draft.spans[index].end - draft.spans[index].start;
  for (const index of [...draft.spans.keys()].sort((a, b) => length(a) - length(b))) {
    const needs = linesOf(draft, draft.spans[index]).map(({ left, top, width }, number) => {
      const name = number ? 0 : nameWidths[index];
      const row = Math.round(top);
      if (!taken.has(row)) taken.set(row, []);
      return { row: taken.get(row), left: Math.min(left, room - name), right: left + Math.max(width, name) - 1 };
    });
    const used = needs.flatMap(({ row, left, right }) => row.filter((other) => other.left < right && left < other.right));
    let lane = 0;
    while (used.some((other) => other.lane === lane)) lane++;
    for (const { row, left, right } of needs) row.push({ left, right, lane });
    lanes[index] = lane;
  }
  return lanes;
}

// A stretch's box on each line that it is on.
function linesOf(draft, { start, end }) {
  const [range, origin, lines] = [new Range(), $("paper").getBoundingClientRect(), []];
  range.setStart($("text").firstChild, draft.units[start]);
  range.setEnd($("text").firstChild, draft.units[end]);
  for (const { left, top, width, height } of range.getClientRects()) {
    const [line, last] = [{ left: left - origin.left, top: top - origin.top - 2, width, height: height + 4 }, lines.at(-1)];
    if (last?.top === line.top) last.width = Math.max(last.width, line.left + width - last.left);
    else lines.push(line);
  }
  return lines;
}

function placed(element, box) {
  for (const [side, pixels] of Object.entries(box)) element.style[side] = `${pixels}px`;
  return element;
}

export function offsetAt(draft, { clientX, clientY }) {
  $("cursor").hidden = true;
  const position = document.caretPositionFromPoint?.(clientX, clientY);
  const range = position ? null : document.caretRangeFromPoint?.(clientX, clientY);
  $("cursor").hidden = false;
  const [node, unit] = position ? [position.offsetNode, position.offset] : [range?.startContainer, range?.startOffset];
  return node === $("text").firstChild ? draft.offsetOf(unit) : null;
}

// The browser's own selection, as far as it lies in the text.
export function selectedIn(draft) {
  const [selection, node] = [getSelection(), $("text").firstChild];
  if (!node || !selection.rangeCount || !$("text").contains(selection.anchorNode)) return null;
  const whole = new Range();
  whole.selectNodeContents(node);
  const offset = (at, unit) => (at === node ? draft.offsetOf(unit) : whole.comparePoint(at, unit) < 0 ? 0 : draft.characters.length);
  return [offset(selection.anchorNode, selection.anchorOffset), offset(selection.focusNode, selection.focusOffset)];
}
