// Moving from text to text: answering, undoing and going back; and the keys.
import { Refusal, call, conflict, recall, remember } from "./api.js";
import { $, notify } from "./dom.js";
import { Draft } from "./draft.js";
import { LABEL_KEYS, editor, followSelection } from "./editor.js";
import { drawPanel } from "./panel.js";
import { openSearch } from "./search.js";

const POLL_MILLISECONDS = 2000;
const REMEMBERED = 100; // answers that Undo and Back reach
const FOREIGN_FIELDS = "input, textarea, select, dialog *";

let task = null; // the text on show, as the server gave it
let progress = null;
let busy = false;
let guidelines = ""; // as last stored
// `answers` has this tab's, the latest last. `unsent` has the edits to texts that were left without an answer.
const { answers, unsent } = recall("history") ?? { answers: [], unsent: [] };

const keysOf = (spans) => spans.map(({ start, end, label }) => [start, end, label]);
const current = () => ({ task, spans: editor.draft.spans, earlier: editor.draft.earlier.slice(-20) });
const visited = () => [...new Set(answers.map((answer) => answer.task.text))];

function show(next, edited) {
  if (task && editor.draft.earlier.length) unsent.push(current());
  const index = unsent.findIndex((each) => each.task.text === next?.text);
  const [left] = index < 0 ? [] : unsent.splice(index, 1);
  edited ??= left?.task.revision === next?.revision ? left : null;
  task = next;
  const spans = task?.spans.map((span) => ({ ...span, suggested: task.status !== "accepted" }));
  editor.show(task && new Draft(task.text, edited?.spans ?? spans, edited?.earlier), task?.doubts ?? []);
  changed();
}

function changed() {
  remember("current", task && current());
  remember("history", { answers: answers.slice(-REMEMBERED), unsent: unsent.slice(-REMEMBERED) });
  const place = visited().indexOf(task?.text);
  $("accept").disabled = $("skip").disabled = !task;
  $("undo").disabled = !answers.length && !editor.draft?.earlier.length;
  $("back").disabled = !answers.length || place === 0;
  $("forward").disabled = !task || (place < 0 && task.status === "open");
  $("about").textContent = task ? about().filter(Boolean).join(" · ") : "";
  $("empty").hidden = Boolean(task) || !progress;
  $("empty").textContent = progress?.left || progress?.reading
    ? say("The texts that are left are open in other tabs, or are still being read.")
    : say("Every text has an answer. Search finds the skipped ones.");
}

function about() {
  const { spans, earlier } = editor.draft;
  return [
    task.status === "accepted" && (earlier.length ? say("Changed: accept again to save") : say("Accepted")),
    task.status === "skipped" && say("Skipped"),
    task.held_out && say("Held out to measure the model that learns here, so it adds no suggestions"),
    task.labelled_by && say("Drafted by {model}", { model: task.labelled_by }),
    task.unanswered && say("It gave no answer for some or all of this text"),
    task.suspicion !== undefined && say("Chance of a wrong label: {percent}%", { percent: Math.round(100 * task.suspicion) }),
    task.missing && say("Required, but not found: {labels}", { labels: task.missing }),
    spans.some((span) => span.suggested) && say("Dashed spans are suggestions, until you accept"),
    !spans.length && task.status !== "accepted" && say("Select text, then press a label's key"),
  ];
}

// One request at a time, so that a second key press cannot answer a text that nobody has seen.
const action = (run) => async (...values) => {
  if (busy) return;
  busy = true;
  try {
    await run(...values);
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    notify(error.message, true);
  } finally {
    busy = false;
  }
};

async function answer(status) {
  const { text, revision, held_out } = task;
  const [spans, labels] = [keysOf(editor.draft.spans), editor.labels];
  const sent = current();
  let reply;
  try {
    reply = await call("answer", { text, revision, held_out, status, spans, labels, advance: true });
  } catch (error) {
    if (error.reason === "gone") show(await call("next"));
    if (error.reason === "changed") show(await call("open", { text }), status === "accepted" ? sent : null);
    throw error;
  }
  answers.push({ ...sent, stored: reply.revision });
  notify(status === "accepted" ? say("Saved.") : say("Skipped. It is not stored as a text without entities."));
  task = null; // its edits are sent
  show(reply.next);
}

async function undo() {
  if (editor.draft?.earlier.length) return editor.edit((draft) => draft.undo());
  const last = answers.at(-1);
  if (!last) return;
  const { text, status, spans, held_out, covers } = last.task;
  try {
    await call("answer", { text, revision: last.stored, status, spans: keysOf(spans), held_out, labels: covers });
  } catch (error) {
    if (!["changed", "gone"].includes(error.reason)) throw error;
    answers.pop();
    throw new Refusal(say("That answer has been changed since, so it is not undone."));
  }
  answers.pop();
  await call("open", { text, held_out });
  notify(say("The answer is taken back."));
  show(last.task, last);
}

// An accepted text never comes again by itself, so a correction that was left on it would be lost.
function checkSaved() {
  if (task?.status === "accepted" && editor.draft.earlier.length) throw new Refusal(say("Accept your change first, or undo it."));
}

async function open(text) {
  checkSaved();
  const held_out = answers.find((each) => each.task.text === text)?.task.held_out;
  show(await call("open", { text, held_out }));
  notify("");
}

async function step(direction) {
  checkSaved();
  const texts = visited();
  const place = texts.includes(task?.text) ? texts.indexOf(task.text) : texts.length;
  if (texts[place + direction] !== undefined) return open(texts[place + direction]);
  if (direction > 0) show(await call("next"));
}

const actions = {
  accept: action(() => answer("accepted")),
  skip: action(() => answer("skipped")),
  undo: action(undo),
  back: action(() => step(-1)),
  forward: action(() => step(1)),
  save: action(async () => notify(say("The model is in {folder}", { folder: await call("save") }))),
  find: () => openSearch(action(open)),
};
for (const [id, run] of Object.entries(actions)) $(id).onclick = () => run();

const addLabel = () => $("new-label").showModal();
const removeLabel = action((label) => call("label", { label, remove: true }));

$("new-label").onsubmit = (event) => {
  event.preventDefault();
  const label = event.target.elements.label.value.trim();
  event.target.reset();
  $("new-label").close();
  action(async () => {
    await call("label", { label });
    editor.edit((draft) => draft.label(label));
  })();
};

for (const button of document.querySelectorAll("dialog .close")) button.onclick = () => button.closest("dialog").close();
for (const dialog of document.querySelectorAll("dialog")) dialog.addEventListener("close", () => document.activeElement.blur());

async function storeGuidelines() {
  const after = $("guidelines").value;
  if (after === guidelines) return;
  try {
    await call("guidelines", { before: guidelines, after });
    guidelines = after;
  } catch (error) {
    if (error.reason !== "guidelinesChanged") throw error;
    guidelines = progress.guidelines;
    $("guidelines").value = `${guidelines}\n${$("guidelines").value}`;
    notify(error.message, true);
  }
}

function drawProgress() {
  drawPanel(progress, removeLabel);
  editor.drawLabels(addLabel);
  editor.draw();
}

document.addEventListener("progressed", ({ detail }) => {
  if (JSON.stringify(detail) === JSON.stringify(progress)) return;
  progress = detail;
  if ($("guidelines").value === guidelines) $("guidelines").value = guidelines = progress.guidelines;
  const labels = progress.labels.map(({ name }) => name);
  if (JSON.stringify(labels) === JSON.stringify(editor.labels)) return drawPanel(progress, removeLabel);
  editor.labels = labels;
  drawProgress();
});

const press = (id) => () => $(id).click();
const arrow = (direction) => (event) =>
  editor.edit((draft) => draft.move(direction, event.shiftKey, event.ctrlKey || event.altKey ? "word" : "grapheme"));
const jump = (to) => (event) => editor.edit((draft) => draft.select(event.shiftKey ? draft.anchor : to(draft), to(draft)));
const remove = (event) => editor.edit((draft) => (event.shiftKey ? draft.clear() : draft.picked && draft.replace(draft.picked)));

const KEYS = {
  Enter: press("accept"), S: press("skip"), Z: press("undo"), A: press("back"), D: press("forward"),
  M: press("save"), Slash: press("find"), N: addLabel, G: () => $("guidelines").focus(), F: () => editor.draft && editor.fix(),
  X: remove, Delete: remove, Backspace: remove,
  ArrowLeft: arrow(-1), ArrowRight: arrow(1), Home: jump(() => 0), End: jump((draft) => draft.characters.length),
  ArrowUp: () => editor.edit((draft) => draft.pickNext(-1)),
  ArrowDown: () => editor.edit((draft) => draft.pickNext(1)),
  Escape: () => editor.edit((draft) => draft.select(draft.caret, draft.caret)),
  ...Object.fromEntries(LABEL_KEYS.map((key, index) => [key, () => editor.labels[index] && editor.label(editor.labels[index])])),
};

document.addEventListener("keydown", (event) => {
  if (event.target.matches(FOREIGN_FIELDS)) {
    if (event.key === "Escape" && !event.isComposing && event.target === $("guidelines")) event.target.blur();
    return;
  }
  // Without Num Lock, the number pad's keys are arrows.
  const key = /^(Arrow|Home|End|Delete)/.test(event.key) ? event.key : event.code.replace(/^(Key|Digit|Numpad)/, "");
  const moves = /^(Arrow|Home|End)/.test(key);
  const modified = event.ctrlKey || event.metaKey || event.altKey;
  if (!KEYS[key] || (modified && !moves && key !== "Z") || (key === "Enter" && event.target.matches("button, summary"))) return;
  event.preventDefault();
  if (busy || (event.repeat && !moves)) return;
  followSelection();
  getSelection().removeAllRanges();
  KEYS[key](event);
  if (moves) $("cursor").querySelector(".caret, .picked")?.scrollIntoView({ block: "nearest" });
});

// A button that was clicked must not take the next Enter, nor a click on it the selection.
document.addEventListener("mousedown", (event) => {
  if (!event.target.closest("button, summary") || event.target.closest("dialog")) return;
  event.preventDefault();
  document.activeElement.blur();
});

function word() {
  for (const element of document.querySelectorAll("[data-say]")) element.textContent = say((element.dataset.say ||= element.textContent));
  $("guidelines").placeholder = say("Write each decision here as you make it, such as whether a title is part of a name. Everyone sees it.");
  if (progress) drawProgress();
  notify("");
  changed();
}

let failed = false;

async function poll() {
  try {
    if (task) {
      if (!(await call("hold", { text: task.text, held_out: task.held_out }))) throw conflict("taken");
    } else if (!busy) {
      const next = await call("next");
      if (!task && !busy) show(next);
    }
    await storeGuidelines();
    if (failed) notify("");
    failed = false;
  } catch (error) {
    failed = true;
    notify(error.message, true);
  }
  setTimeout(poll, POLL_MILLISECONDS);
}

addEventListener("pagehide", () => task && call("hold", { text: task.text, held_out: task.held_out, closing: true }).catch(() => {}));
document.addEventListener("translated", word);
editor.onChange = changed;

// After a reload, the same text comes back with its edits, unless it has had an answer since.
const before = recall("current");
word();
await action(async () => {
  if (!before) return;
  const again = await call("open", { text: before.task.text, held_out: before.task.held_out });
  if (again.revision === before.task.revision) show(again, before);
})();
poll();
