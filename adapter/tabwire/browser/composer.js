// Works the site's composer. Returns null, or the name of the selector that let it down.
async ({ step, selectors, ms, text, name, labels = [], continuing, idle, focus }) => {
  const shown = (name) =>
    selectors[name] ? [...document.querySelectorAll(selectors[name])].filter((node) => node.checkVisibility()) : [];
  const first = (name) => shown(name)[0];
  const until = (test) =>
    test() ||
    new Promise((resolve) => {
      const done = (value) => {
        watcher.disconnect();
        clearTimeout(timer);
        resolve(value);
      };
      const watcher = new MutationObserver(() => {
        const value = test();
        if (value) done(value);
      });
      const timer = setTimeout(() => done(test()), ms);
      watcher.observe(document, { subtree: true, childList: true, attributes: true });
    });
  const words = (node) => {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    const found = [];
    while (walker.nextNode()) found.push(walker.currentNode.data.trim());
    return found;
  };
  const labelled = (node) => !labels.length || words(node).some((word) => labels.includes(word));
  const usable = () => shown("send").find((node) => !node.matches(selectors.disabled));

  // Typing or pasting is quadratic in rich editors, and drops blank lines and Markdown marks.
  const write = (editor, value) => {
    if (editor instanceof HTMLTextAreaElement) {
      Object.getOwnPropertyDescriptor(HTMLTextAreaElement.prototype, "value").set.call(editor, value);
    } else {
      const lines = document.createDocumentFragment();
      for (const line of value.split("\n")) {
        lines.appendChild(document.createElement("p")).append(line || document.createElement("br"));
      }
      editor.replaceChildren(lines);
    }
    editor.dispatchEvent(new InputEvent("input", { bubbles: true, inputType: "insertText" }));
  };

  const steps = {
    async ready() {
      if (!(await until(() => first("challenge") || first("composer")))) return "composer";
      if (first("challenge")) return "challenge";
      // Until the page shows the conversation, it does not know which message to follow.
      if (continuing && !(await until(() => document.querySelector(selectors.message)))) return "message";
      const editor = first("composer");
      if (editor.value ?? editor.textContent) write(editor, "");
      if (!(await until(() => !first("busy")))) return "busy";
      return first("mode_button") && !shown("mode_button").some(labelled) ? "other mode" : null;
    },
    async fill() {
      const failed = !idle && (await steps.ready());
      if (failed) return failed;
      const editor = first("composer");
      if (focus) editor.focus();
      write(editor, text);
      return (await until(usable)) ? null : "send";
    },
    async click() {
      const button = await until(usable);
      if (!button) return "send";
      button.click();
      return null;
    },
    blur: () => (document.activeElement?.blur(), null),
    stop: () => (first("busy")?.click(), null),
    find: () => until(() => shown(name).find(labelled)),
    menu: async () => ((await until(() => first("mode_item"))) ? shown("mode_item").flatMap(words) : []),
  };
  return steps[step]();
};
