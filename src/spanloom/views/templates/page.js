const STEP = 100;
const filters = document.getElementById("filters");
const more = document.getElementById("more");
const dimming = document.head.appendChild(document.createElement("style"));
const records = [...document.querySelectorAll("article")].map((article) => {
  let text = "";
  const passages = [...article.querySelectorAll(".passage")].map((element) => {
    const start = text.length;
    text += element.querySelector(".text").textContent.toLowerCase();
    return { element, start, end: text.length, items: [...element.querySelectorAll("li")] };
  });
  return { article, text, passages };
});
const allPassages = records.reduce((total, record) => total + record.passages.length, 0);
let limit = STEP;

const figure = (number) => number.toLocaleString("en");
const holds = (element, wanted) => !wanted || element.matches(wanted) || element.querySelector(wanted) !== null;

// With both a kind and a label, one and the same error or span must have the two.
function selector(kind, label) {
  const labelled = label && `[data-label="${label}"]`;
  if (!kind) return labelled;
  return labelled ? `.${kind}${labelled}, .${kind}:not(mark) ${labelled}` : `.${kind}`;
}

// The words may begin in the passage before, or end in the next.
function mentions(text, { start, end }, words) {
  return !words || text.slice(Math.max(start - words.length + 1, 0), end + words.length - 1).includes(words);
}

function show() {
  const { kind, label, text: search } = filters.elements;
  const wanted = selector(kind.value, label.value);
  const words = search.value.trim().toLowerCase();
  const found = { records: 0, passages: 0, items: 0 };
  for (const { article, text, passages } of records) {
    const before = found.passages;
    // Some kinds, such as "no error", are said of a whole record.
    const inPassage = kind.value && article.matches(`.${kind.value}`) ? selector("", label.value) : wanted;
    for (const passage of passages) {
      const matches = holds(passage.element, inPassage) && mentions(text, passage, words);
      passage.element.toggleAttribute("hidden", !matches || ++found.passages > limit);
      for (const item of matches ? passage.items : []) {
        if (!item.toggleAttribute("hidden", !holds(item, inPassage))) found.items++;
      }
    }
    if (found.passages > before) found.records++;
    if (!article.toggleAttribute("hidden", found.passages === before || before >= limit)) translate(article);
  }
  showTally(found);
  more.hidden = found.passages <= limit;
  dimming.textContent = label.value && `.text mark { --colour: 0 } .text mark[data-label="${label.value}"] { --colour: 1 }`;
}

function showTally(found) {
  const { tally } = filters.elements;
  const counts = [say("{found} of {total} records", { found: figure(found.records), total: figure(records.length) })];
  if (allPassages > records.length) {
    counts.push(say("{found} of {total} passages", { found: figure(found.passages), total: figure(allPassages) }));
  }
  if (found.passages > limit) counts.push(say("the first {limit} shown", { limit: figure(limit) }));
  const values = { errors: figure(found.items), records: counts.join(say(", ")) };
  if (!found.items || !("errors" in tally.dataset)) tally.value = values.records;
  else tally.value = found.items > 1 ? say("{errors} errors in {records}", values) : say("1 error in {records}", values);
}

// A span's title is translated as it is pointed at, since a page may hold 150,000 of them.
document.addEventListener("mouseover", ({ target }) => {
  if (!target.matches(".text mark")) return;
  target.dataset.title ??= target.title;
  target.title = target.dataset.title
    .replace("probability", say("probability"))
    .replace("uncalibrated score", say("uncalibrated score"))
    .replace(", ", say(", "));
});
document.addEventListener("translated", show);
filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", () => {
  limit = STEP;
  show();
  const texts = document.getElementById("texts");
  if (texts.getBoundingClientRect().top < 0) texts.scrollIntoView();
});
more.addEventListener("click", () => {
  limit *= 2;
  show();
});
show();
