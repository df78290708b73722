// The page's language: the browser's, until the reader presses the button #language.
// An element holds its English, and has its Chinese in data-zh, or for an attribute in data-zh-title and the like.
// A script words its own text with `say`, and does so again on the document's event "translated".
// `language_script` puts CHINESE, the translations for the page's scripts, before this.
const { say, translate } = (() => {
  const STORED = "spanloom-language";
  const ATTRIBUTES = ["title", "label", "placeholder", "aria-label"];
  // A hidden record is translated when it is shown, so a long report opens no slower.
  const PHRASES = `:is([data-zh], ${ATTRIBUTES.map((name) => `[data-zh-${name}]`)}):not(article[hidden] *)`;
  const english = new WeakMap(); // for each element that now shows Chinese, what it showed before
  let chinese = preferred().startsWith("zh");

  function preferred() {
    const browsers = navigator.languages.find((tag) => /^(zh|en)\b/.test(tag)) ?? "en";
    try {
      return localStorage.getItem(STORED) ?? browsers;
    } catch {
      return browsers; // storage is closed to a sandboxed page
    }
  }

  function say(key, values = {}) {
    const phrase = (chinese ? CHINESE[key] : null) ?? key.split("|").at(-1);
    return phrase.replace(/\{(\w+)\}/g, (_, name) => values[name]);
  }

  function translate(root = document) {
    for (const element of root.querySelectorAll(PHRASES)) {
      if (english.has(element) === chinese) continue;
      const before = swap(element, english.get(element));
      if (chinese) english.set(element, before);
      else english.delete(element);
    }
    if (root !== document) return;
    document.documentElement.lang = chinese ? "zh-CN" : "en";
    document.title = document.querySelector("h1")?.textContent ?? document.title;
    const button = document.getElementById("language");
    if (button) Object.assign(button, { hidden: false, lang: chinese ? "en" : "zh-CN", textContent: chinese ? "English" : "中文" });
  }

  // Puts in the `saved` words, or else the Chinese, and returns those that were there.
  function swap(element, saved) {
    const before = {};
    if (element.hasAttribute("data-zh")) {
      before.text = element.textContent;
      element.textContent = saved?.text ?? element.dataset.zh;
    }
    for (const name of ATTRIBUTES.filter((name) => element.hasAttribute(`data-zh-${name}`))) {
      before[name] = element.getAttribute(name);
      element.setAttribute(name, saved?.[name] ?? element.getAttribute(`data-zh-${name}`));
    }
    return before;
  }

  document.addEventListener("DOMContentLoaded", () => translate());
  document.addEventListener("click", ({ target }) => {
    if (target.id !== "language") return;
    chinese = !chinese;
    translate();
    document.dispatchEvent(new Event("translated"));
    try {
      localStorage.setItem(STORED, chinese ? "zh" : "en");
    } catch {} // the choice then lasts as long as the page
  });
  return { say, translate };
})();
