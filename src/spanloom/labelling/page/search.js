// Finding a text among the answers and in the pool.
import { call } from "./api.js";
import { $, make, shortened } from "./dom.js";

const [dialog, form] = [$("search"), $("search").querySelector("form")];
const STATUSES = { accepted: () => say("Accepted"), skipped: () => say("Skipped"), open: () => say("Not labelled") };
let onOpen, latest;

export function openSearch(open) {
  onOpen = open;
  dialog.showModal();
  form.elements.query.select();
  search();
}

function search() {
  const [query, among] = [form.elements.query.value.trim(), form.elements.among.value];
  const own = (latest = call("search", { query, among }).then(
    (found) => own === latest && show(found.map((each) => result(each, query))),
    (error) => $("results").replaceChildren(error.message),
  ));
}

function show(results) {
  $("results").replaceChildren(...(results.length ? results : [say("Nothing found.")]));
}

function result({ text, status, spans }, query) {
  const at = Math.max(text.toLowerCase().indexOf(query.toLowerCase()), 0);
  const before = [...text.slice(0, at)];
  const mentions = spans.map(({ start, end, label }) => `${[...text].slice(start, end).join("")} ${label}`);
  const choose = () => {
    dialog.close();
    onOpen(text);
  };
  return make("button", { onclick: choose },
    (before.length > 30 ? "…" : "") + before.slice(-30).join(""),
    query && make("mark", {}, text.slice(at, at + query.length)),
    shortened(text.slice(at + query.length), 80),
    make("small", {}, shortened([STATUSES[status](), ...mentions].join(" · "), 120)));
}

form.addEventListener("input", (event) => event.isComposing || search());
form.addEventListener("compositionend", search);
form.addEventListener("submit", async (event) => {
  event.preventDefault();
  await latest;
  $("results").querySelector("button")?.click();
});

dialog.addEventListener("keydown", (event) => {
  if (event.isComposing || event.keyCode === 229) return;
  if (event.key === "Escape") return dialog.close(); // a search box would only empty itself
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || event.target.matches("select")) return;
  event.preventDefault();
  const stops = [form.elements.query, ...$("results").children];
  stops[stops.indexOf(event.target) + step]?.focus();
});
