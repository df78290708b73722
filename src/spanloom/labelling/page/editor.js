// The text that is being labelled, with its labels, spans and doubts.
import { $, hueOf, make, notify, shortened } from "./dom.js";
import { drawCursor, drawMarks, offsetAt, scoreOf, selectedIn, stateOf } from "./marks.js";

// Keys are known by their place on the keyboard, which an input method does not change.
export const LABEL_KEYS = [..."1234567890QWERTYUIOP"];

const KINDS = {
  missed: () => say("doubt|missed"),
  spurious: () => say("doubt|spurious"),
  type: () => say("doubt|type"),
  boundary: () => say("doubt|boundary"),
  unsure: () => say("doubt|the model is unsure"),
  candidate: () => say("doubt|a match that may be no entity"),
};

export const editor = {
  draft: null,
  doubts: [],
  labels: [],
  onChange: () => {},

  show(draft, doubts) {
    Object.assign(this, { draft, doubts });
    getSelection().removeAllRanges();
    $("sheet").hidden = !draft;
    $("text").textContent = draft?.text ?? "";
    $("text").lang = /\p{Script=Han}/u.test(draft?.text) ? "zh" : "en";
    $("sheet").scrollTop = 0;
    this.draw();
  },

  // Run an edit, and show what it did.
  edit(change) {
    if (!this.draft) return;
    const before = this.draft.spans;
    change(this.draft);
    if (this.draft.spans === before) this.drawPicked();
    else this.draw();
    this.onChange();
  },

  label(label) {
    getSelection().removeAllRanges();
    this.edit((draft) => notify(draft.label(label) ? "" : say("Select some text first.")));
  },

  // Those that the person has not yet acted on.
  get openDoubts() {
    const { draft } = this;
    const untouched = (given) => draft.spans.some((s) => s.suggested && s.start === given.start && s.end === given.end && s.label === given.label);
    return this.doubts.filter(({ given, suggested }) => (!given || untouched(given)) && !(suggested && draft.has(suggested)));
  },

  fix(doubt = this.openDoubts.find((each) => each.given || each.suggested)) {
    if (doubt) this.edit((draft) => draft.replace(doubt.given, doubt.suggested ?? undefined));
  },

  drawLabels(onAdd) {
    const buttons = this.labels.map((label, index) =>
      make("button", { className: "label", hue: hueOf(this.labels, label), onclick: () => this.label(label) },
        `${label} `, LABEL_KEYS[index] && make("kbd", {}, LABEL_KEYS[index])),
    );
    $("labels").replaceChildren(...buttons, make("button", { onclick: onAdd }, `${say("New label")} `, make("kbd", {}, "N")));
  },

  draw() {
    const { draft, labels } = this;
    const pick = (span) => {
      getSelection().removeAllRanges();
      this.edit(() => draft.pick(span));
    };
    const item = (span) =>
      make("li", { className: stateOf(span), hue: hueOf(labels, span.label) },
        make("button", { className: "pick", tabIndex: -1, onclick: () => pick(span) },
          `${shortened(draft.textOf(span), 30)} `, make("b", {}, span.label)),
        make("button", { className: "remove", tabIndex: -1, ariaLabel: say("Remove"), onclick: () => this.edit(() => draft.replace(span)) }, "×"));
    $("spans").replaceChildren(...(draft?.spans.map(item) ?? []));
    $("doubts").replaceChildren(...(draft ? this.openDoubts.map((doubt, index) => this.doubtItem(doubt, index)) : []));
    if (!draft) return;
    drawMarks(draft, labels, pick);
    this.drawPicked();
  },

  drawPicked() {
    const { draft } = this;
    drawCursor(draft);
    $("spans").querySelector(".picked")?.classList.remove("picked");
    $("spans").children[draft.spans.indexOf(draft.picked)]?.classList.add("picked");
  },

  doubtItem(doubt, index) {
    if (doubt.note) return make("li", {}, doubt.note);
    const side = (span, chance = span?.score) =>
      (span ? `[${shortened(this.draft.textOf(span), 30)} ${span.label}]` : say("nothing")) +
      (chance === undefined ? "" : ` ${scoreOf({ suggested: true, score: Math.min(chance, 0.999) })}`);
    const change = `${side(doubt.given, doubt.given_probability)} → ${side(doubt.suggested, doubt.suggested_probability)}`;
    return make("li", {},
      make("span", {}, make("b", {}, KINDS[doubt.kind]?.() ?? doubt.kind), ` ${change}`),
      make("button", { onclick: () => this.fix(doubt) }, `${say("Apply")} `, !index && make("kbd", {}, "F")));
  },
};

document.addEventListener("selectionchange", followSelection);

// A key may come before the event that tells of the selection, so its handler calls this too.
export function followSelection() {
  const selected = editor.draft && selectedIn(editor.draft);
  if (!selected || selected[0] === selected[1]) return;
  const { anchor, caret } = editor.draft;
  if (selected[0] !== anchor || selected[1] !== caret) editor.edit((draft) => draft.select(...selected));
}

$("text").addEventListener("click", (event) => {
  const offset = offsetAt(editor.draft, event);
  if (!getSelection().isCollapsed || offset === null) return;
  editor.edit((draft) => {
    draft.select(offset, offset);
    draft.pickAt(offset);
  });
});

$("text").addEventListener("dragstart", (event) => event.preventDefault());

$("cursor").addEventListener("pointerdown", (down) => {
  down.preventDefault();
  const [edge, paper] = [down.target.matches(".start") ? "start" : "end", $("paper")];
  let moved = false;
  paper.setPointerCapture(down.pointerId); // the handle itself is drawn anew at each step
  paper.onlostpointercapture = () => (paper.onpointermove = null);
  paper.onpointermove = (event) => {
    const offset = offsetAt(editor.draft, event);
    if (offset !== null && editor.draft.picked) editor.edit((draft) => (moved = draft.moveEdge(edge, offset, moved) || moved));
  };
});

addEventListener("resize", () => editor.draw());
