// A text's spans while a person edits them. Offsets count code points, as spanloom's do.
export const sameSpan = (a, b) => a.start === b.start && a.end === b.end && a.label === b.label;
const inOrder = (a, b) => a.start - b.start || b.end - a.end || a.label.localeCompare(b.label);

export class Draft {
  constructor(text, spans, earlier = []) {
    this.text = text;
    this.characters = [...text];
    this.units = [0]; // the UTF-16 offset of each code point, which is how a browser counts
    for (const character of this.characters) this.units.push(this.units.at(-1) + character.length);
    this.stops = { grapheme: this.#boundaries("grapheme"), word: this.#boundaries("word") };
    this.spans = spans.toSorted(inOrder);
    this.earlier = earlier; // the spans before each edit
    this.select(0, 0);
  }

  #boundaries(granularity) {
    const segments = new Intl.Segmenter("zh", { granularity }).segment(this.text);
    return [...Array.from(segments, ({ index }) => this.offsetOf(index)), this.characters.length];
  }

  offsetOf(unit) {
    let [low, high] = [0, this.characters.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.units[middle] < unit) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  textOf({ start, end }) {
    return this.characters.slice(start, end).join("");
  }

  get selection() {
    return { start: Math.min(this.anchor, this.caret), end: Math.max(this.anchor, this.caret) };
  }

  select(anchor, caret) {
    Object.assign(this, { anchor, caret, picked: null });
  }

  pick(span) {
    this.select(span.start, span.start);
    this.picked = span;
  }

  pickNext(direction) {
    const { spans, picked, caret } = this;
    const near = direction > 0 ? spans.find((s) => s.start >= caret) : spans.findLast((s) => s.start < caret);
    const span = picked ? spans.at((spans.indexOf(picked) + direction) % spans.length) : near;
    if (spans.length) this.pick(span ?? spans.at(direction > 0 ? 0 : -1));
  }

  pickAt(offset) {
    const around = this.spans.filter(({ start, end }) => start < offset && offset < end);
    if (around.length) this.pick(around.reduce((a, b) => (b.end - b.start < a.end - a.start ? b : a)));
  }

  // An arrow key moves the cursor, or an edge of the picked span.
  move(direction, extend, by) {
    const stops = this.stops[by];
    const step = (from) => (direction > 0 ? stops.find((s) => s > from) : stops.findLast((s) => s < from)) ?? from;
    const edge = extend ? "end" : "start";
    if (this.picked) this.moveEdge(edge, step(this.picked[edge]));
    else this.select(extend ? this.anchor : step(this.caret), step(this.caret));
  }

  // A drag is one edit, so its later steps are `continued`.
  moveEdge(edge, offset, continued = false) {
    const moved = { ...this.picked, [edge]: offset };
    if (moved.start >= moved.end || this.has(moved)) return false;
    this.pick(this.replace(this.picked, moved, continued));
    return true;
  }

  label(label) {
    let { start, end } = this.picked ?? this.selection;
    while (start < end && !this.characters[start].trim()) start++;
    while (start < end && !this.characters[end - 1].trim()) end--;
    if (start === end) return false;
    // A selection that is exactly a suggestion corrects it.
    const old = this.picked ?? this.spans.find((s) => s.suggested && s.start === start && s.end === end);
    this.replace(old, { start, end, label });
    this.select(end, end);
    return true;
  }

  has(span) {
    return this.spans.some((each) => sameSpan(each, span));
  }

  // Either may be missing. Whatever a person puts in is confirmed.
  replace(old, { start, end, label } = {}, continued = false) {
    const added = label && { start, end, label };
    const kept = this.spans.filter((span) => ![old, added].some((other) => other && sameSpan(span, other)));
    this.#change(added ? [...kept, added] : kept, continued);
    return added;
  }

  clear() {
    if (this.spans.length) this.#change([]);
  }

  undo() {
    this.spans = this.earlier.pop();
    this.picked = null;
  }

  #change(spans, continued) {
    if (!continued) this.earlier.push(this.spans);
    this.spans = spans.toSorted(inOrder);
    this.picked = null;
  }
}
