const STEP = 100;
const filters = document.getElementById("filters");
const more = document.getElementById("more");
const records = [...document.querySelectorAll("article")];
const dimming = document.head.appendChild(document.createElement("style"));
let limit = STEP;

// With both a kind and a label, one and the same error or span must have the two.
function selector(kind, label) {
  const labelled = label && `[data-label="${label}"]`;
  if (!kind) return labelled;
  return labelled ? `.${kind}${labelled}, .${kind}:not(mark) ${labelled}` : `.${kind}`;
}

function show() {
  const { kind, label, text, tally } = filters.elements;
  const wanted = selector(kind.value, label.value);
  const words = text.value.trim().toLowerCase();
  let found = 0;
  for (const record of records) {
    const matches =
      (!wanted || record.matches(wanted) || record.querySelector(wanted)) &&
      (!words || record.querySelector(".text").textContent.toLowerCase().includes(words));
    record.toggleAttribute("hidden", !matches || ++found > limit);
  }
  const first = found > limit ? `, the first ${limit.toLocaleString("en")} shown` : "";
  tally.value = `${found.toLocaleString("en")} of ${records.length.toLocaleString("en")} records${first}`;
  more.hidden = found <= limit;
  dimming.textContent = label.value && `.text mark:not([data-label="${label.value}"]) { --colour: 0 }`;
}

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
