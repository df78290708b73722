const { text, model, threshold, key, tally } = document.getElementById("ask").elements;
const [fault, result, copy] = ["fault", "result", "copy"].map((id) => document.getElementById(id));
let labels = {};
let record = null;
let asked = 0;
let timer;

async function call(path, body) {
  const headers = { "Content-Type": "application/json", ...(key.value && { Authorization: `Bearer ${key.value}` }) };
  const response = await fetch(path, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  const answer = await response.json();
  if (response.status === 401) document.getElementById("locked").hidden = false;
  if (!response.ok) throw new Error(answer.detail);
  return answer;
}

async function refresh() {
  const turn = ++asked;
  try {
    if (!model.length) {
      const models = await call("v1/models");
      labels = Object.fromEntries(models.map((each) => [each.name, each.labels]));
      model.replaceChildren(...models.map((each) => new Option(each.name, each.name)));
    }
    const answer = text.value ? await call("v1/tag", { text: text.value, model: model.value, min_score: 0 }) : null;
    if (turn !== asked) return; // a later answer may already be shown
    record = answer;
    fault.hidden = true;
  } catch (error) {
    if (turn !== asked) return;
    record = null;
    fault.hidden = false;
    fault.textContent = error.message;
  }
  show();
}

// Fills `parent` with the characters from `start` to `end`, and returns its depth of marks.
// A span that crosses the end of another is shown in two parts.
function fill(parent, characters, start, end, spans) {
  const order = (a, b) => b.start - a.start || a.end - b.end;
  const known = labels[model.value];
  let height = 0;
  spans.sort(order);
  while (spans.length) {
    const span = spans.pop();
    const inside = [];
    const rests = [];
    while (spans.length && spans.at(-1).start < span.end) {
      const other = spans.pop();
      inside.push({ ...other, end: Math.min(other.end, span.end) });
      if (other.end > span.end) rests.push({ ...other, start: span.end });
    }
    if (rests.length) spans = spans.concat(rests).sort(order);
    const mark = document.createElement("mark");
    const own = fill(mark, characters, span.start, span.end, inside);
    mark.dataset.name = `${span.label} ${span.score.toFixed(2)}`;
    mark.style.setProperty("--hue", 55 + (300 * (known.indexOf(span.label) + 0.5)) / known.length);
    mark.style.setProperty("--height", own);
    parent.append(characters.slice(start, span.start).join(""), mark);
    start = span.end;
    height = Math.max(height, own + 1);
  }
  parent.append(characters.slice(start, end).join(""));
  return height;
}

function show() {
  const spans = record?.spans.filter((span) => span.score >= threshold.valueAsNumber) ?? [];
  const least = threshold.valueAsNumber.toFixed(2);
  tally.value = record ? `${spans.length} of ${record.spans.length} spans at ${least} or more` : least;
  result.hidden = !record;
  if (!record) return;
  const characters = [...record.text]; // offsets count code points
  const shown = result.querySelector(".text");
  shown.replaceChildren();
  fill(shown, characters, 0, characters.length, [...spans]);
  result.querySelector("pre").textContent = JSON.stringify({ ...record, spans }, null, 2);
  copy.textContent = "Copy the JSON";
}

for (const field of [text, model, key]) {
  field.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(refresh, 150);
  });
}
threshold.addEventListener("input", show);
text.form.addEventListener("submit", (event) => event.preventDefault());
copy.addEventListener("click", () => {
  // The clipboard API is closed to pages on plain HTTP, as a service inside a company often is.
  getSelection().selectAllChildren(result.querySelector("pre"));
  copy.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl-C";
});
refresh();
