// Calls to the server, and what a tab remembers across a reload.
import { $ } from "./dom.js";

export const recall = (name) => JSON.parse(sessionStorage.getItem(name));

export function remember(name, value) {
  try {
    sessionStorage.setItem(name, JSON.stringify(value));
  } catch {
    sessionStorage.removeItem(name); // it is full; the answers are on the server
  }
}

const tab = recall("tab") ?? crypto.getRandomValues(new Uint32Array(3)).join("-");
remember("tab", tab);

// A duplicated tab inherits that name, and with it the text. If the original answers, it takes another.
const namesakes = new BroadcastChannel(tab);
namesakes.onmessage = ({ data }) => {
  if (data === "anyone?") return namesakes.postMessage("taken");
  remember("tab", null);
  location.reload();
};
namesakes.postMessage("anyone?");

const CONFLICTS = {
  taken: () => say("Someone else has this text open."),
  changed: () => say("Another tab answered this text first. Accept again to replace that answer with yours."),
  reading: () => say("The pool is still being read. Try again in a moment."),
  gone: () => say("This text is no longer in the pool."),
  inUse: () => say("This label is in use, and cannot be removed."),
  guidelinesChanged: () => say("Someone else changed the rules. Both versions are now in the box."),
  noModel: () => say("No model has been trained yet."),
};

export class Refusal extends Error {
  constructor(message, reason) {
    super(message);
    this.reason = reason;
  }
}

export const conflict = (reason) => new Refusal(CONFLICTS[reason](), reason);

export async function call(name, body = {}) {
  const headers = { "Content-Type": "application/json" };
  // A header holds bytes, and the key may be Chinese.
  if (recall("key")) headers["X-API-Key"] = String.fromCharCode(...new TextEncoder().encode(recall("key")));
  const request = { method: "POST", headers, body: JSON.stringify({ tab, ...body }), keepalive: body.closing };
  let response, reply;
  try {
    response = await fetch(`api/${name}`, { ...request, signal: AbortSignal.timeout(30_000) });
    reply = await response.json();
  } catch {
    throw new Refusal(say("No reply, so this text is not saved. Start spanloom label again, and carry on here."), "offline");
  }
  if (response.status === 401) return askForKey().then(() => call(name, body));
  if (!response.ok) throw reply.conflict ? conflict(reply.conflict) : new Refusal(reply.detail);
  document.dispatchEvent(new CustomEvent("progressed", { detail: reply.progress }));
  return reply.result;
}

let asking = null;

function askForKey() {
  return (asking ??= new Promise((resolve) => {
    const dialog = $("key");
    dialog.querySelector(".note").textContent = recall("key") ? say("That key is wrong.") : "";
    dialog.onclose = () => asking && dialog.showModal();
    dialog.onsubmit = (event) => {
      event.preventDefault();
      remember("key", event.target.elements.key.value.trim());
      event.target.reset();
      asking = null;
      dialog.close();
      resolve();
    };
    dialog.showModal();
  }));
}
