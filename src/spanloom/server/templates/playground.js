// Asking the service, and showing its answer or what went wrong.
const TYPING_PAUSE_MS = 150;
const PATIENCE_MS = 3000;
const MOST_JSON_SHOWN = 20_000; // characters
const NO_RECORD = { text: "", spans: [] };
const FULL_WIDTH = /[\u3000\uff01-\uff5e]/;

const { text, model, threshold, key, tally } = document.getElementById("ask").elements;
const [fault, result, copy, locked] = ["fault", "result", "copy", "locked"].map((id) => document.getElementById(id));
let models = null; // by name
let least = null; // the service's --min-score, until the slider moves
let record = null;
let markSpans = () => {};
let pending = null; // the AbortController of the request under way

async function call(path, signal, body) {
  const headers = { "Content-Type": "application/json" };
  // A header holds bytes, and the service compares keys in UTF-8.
  if (key.value) headers.Authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(key.value.trim()))}`;
  const request = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { headers, signal, ...request }).catch(() => {
    throw new Error(say("The service cannot be reached. Check that it is running, and that the network is up."));
  });
  const answer = await response.json().catch(() => null); // a proxy answers with a page of its own
  if (response.status === 401) locked.hidden = false;
  if (!response.ok) throw new Error(refusal(response.status, answer?.detail));
  if (!(body ? answer?.spans : answer?.length)) {
    throw new Error(say("The answer was cut short, or came from something other than the service."));
  }
  return answer;
}

function refusal(status, detail) {
  if (status === 401) {
    if (!key.value) return say("This service needs an API key. Type it above.");
    if (!FULL_WIDTH.test(key.value)) return say("The API key is wrong. Type it again.");
    return say("The API key has full-width characters. Switch the keyboard to half-width (半角), and type it again.");
  }
  if (status === 413) return say("The text is too long for this service. Paste a shorter one.");
  if (status === 429) return say("The service is busy. Wait a moment.");
  if (status >= 502) return say("The service is not answering (HTTP {status}). It may be stopped or restarting.", { status });
  const cause = typeof detail === "string" ? detail : say("the request failed (HTTP {status}).", { status });
  return say("The text was not tagged: {cause}", { cause });
}

async function loadModels(signal) {
  const [chosen, served] = [model.value, await call("v1/models", signal)];
  models = new Map(served.map((each) => [each.name, each]));
  model.replaceChildren(...served.map(({ name }) => new Option(name, name, false, name === chosen)));
  least ??= served[0].min_score ?? 0;
  threshold.value = least;
}

// Replaces the request under way, if there is one, by one for what the form holds.
async function refresh(delay) {
  pending?.abort();
  pending = new AbortController();
  const { signal } = pending;
  setFault(null);
  showStatus();
  await new Promise((resolve) => setTimeout(resolve, delay));
  if (signal.aborted) return;
  const slow = setTimeout(() => {
    if (signal.aborted) return;
    setRecord(null);
    setFault(say("The service has not answered yet. A long text takes a while."));
  }, PATIENCE_MS);
  let [answer, cause] = [null, null];
  try {
    if (!models) await loadModels(signal);
    if (text.value.trim()) answer = await call("v1/tag", signal, { text: text.value, model: model.value, min_score: 0 });
  } catch (error) {
    cause = error.message;
  }
  clearTimeout(slow);
  if (signal.aborted) return;
  pending = null;
  if (cause) models = null; // the service may come back with others
  setFault(cause);
  setRecord(answer);
}

function setFault(message) {
  fault.hidden = !message;
  fault.firstChild.textContent = message;
}

function setRecord(answer) {
  record = answer;
  result.hidden = !record;
  markSpans = drawText(result.querySelector(".text"), record ?? NO_RECORD, models?.get(model.value).labels);
  show();
}

const passing = (spans) => spans.filter((span) => span.score >= least);
const json = () => JSON.stringify({ ...record, spans: passing(record.spans) }, null, 2);

function show() {
  showStatus();
  markSpans(least);
  const whole = record ? json() : "";
  const rest = whole.length > MOST_JSON_SHOWN ? `\n${say("… The button copies all of it.")}` : "";
  result.querySelector("pre").textContent = whole.slice(0, MOST_JSON_SHOWN) + rest;
  copy.textContent = say("Copy the JSON");
}

function showStatus() {
  result.ariaBusy = copy.disabled = Boolean(pending);
  const figure = (least ?? 0).toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });
  if (!text.value.trim()) tally.value = say("The text is empty. Type or paste some.");
  else if (pending) tally.value = say("Tagging…");
  else if (!record) tally.value = say("Not tagged");
  else {
    const counts = { passing: passing(record.spans).length, total: record.spans.length, least: figure };
    tally.value = say("{passing} of {total} spans at {least} or more", counts);
  }
}

for (const field of [text, model, key]) field.addEventListener("input", () => refresh(TYPING_PAUSE_MS));
text.form.addEventListener("submit", (event) => {
  event.preventDefault();
  refresh(0);
});
document.addEventListener("translated", () => (fault.hidden ? show() : refresh(0)));
threshold.addEventListener("input", () => {
  least = threshold.valueAsNumber;
  show();
});
copy.addEventListener("click", () => {
  // The clipboard API is closed to pages on plain HTTP, as a service inside a company often is.
  document.addEventListener("copy", copyJson, { once: true });
  getSelection().selectAllChildren(result.querySelector("pre"));
  copy.textContent = document.execCommand("copy") ? say("Copied") : say("Press Ctrl-C");
});

function copyJson(event) {
  event.clipboardData.setData("text/plain", json());
  event.preventDefault();
}

refresh(0);
