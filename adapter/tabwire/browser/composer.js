// Writes in the composer, and works Send and Stop.
({ composers, controls, describe, dialogs, challenges, enabled, find, press, rungs, until }) => {
  // While a page starts up, it can show two composers for a moment.
  const TWINS_MS = 1500;
  // For a page to show that it has noticed the text, and to take it after a press.
  const NOTICE_MS = 300;
  const TAKE_MS = 1000;
  const NEAR = 40;

  let editor = null;
  let text = "";
  // The looks of the box's controls while the composer was empty.
  let idle = new Set();
  // The looks of the controls that text brings up, and how far Send is from the composer's right edge.
  let senders = null;
  let sendOffset = null;
  const escaped = new WeakSet();

  const lookOf = (node) => node.outerHTML;
  const offsetOf = (node) => node.getBoundingClientRect().right - editor.getBoundingClientRect().right;
  const changed = () => controls().filter((node) => enabled(node) && !idle.has(lookOf(node)));
  const holdsText = () => editor.isConnected && /\S/.test(editor.value ?? editor.textContent);
  const only = () => ((found) => found.length === 1 && (editor = found[0]))(composers());

  // Typing or pasting is quadratic in rich editors, and drops blank lines and Markdown marks.
  function write(value) {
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
  }

  async function empty() {
    if (holdsText()) {
      write("");
      await new Promise((resume) => setTimeout(resume));
    }
    idle = new Set(controls().filter(enabled).map(lookOf));
  }

  // One letter, since a longer text can also bring up a button that enlarges the composer.
  async function probe(ms) {
    await empty();
    write("x");
    senders = (await until(changed, ms))?.map(lookOf);
    await empty();
  }

  // A page may keep the text while it prepares its request. It then changes its controls, and gets longer.
  async function taken(act, ms) {
    const before = controls().map(lookOf).join();
    await act();
    const gone = () => !holdsText();
    return Boolean((await until(gone, TAKE_MS)) || (controls().map(lookOf).join() !== before && (await until(gone, ms))));
  }

  let pressed = null;
  let aimed = null;

  return {
    rungs: () => rungs,

    async ready({ ms }) {
      await until(() => challenges().length || composers().length, ms);
      if (challenges().length) return { challenge: true };
      if (!composers().length || !(await until(only, TWINS_MS))) return { candidates: composers().map(describe) };
      // One with a frame in it may be a human check, which is the owner's to answer.
      const covering = dialogs().filter((dialog) => !escaped.has(dialog) && !dialog.querySelector("iframe"));
      covering.forEach((dialog) => escaped.add(dialog));
      return { dialog: covering.length > 0 };
    },

    async fill(given) {
      if (!only()) return false;
      await empty();
      write((text = given.text));
      return true;
    },

    // Send is already up once a file is attached, so it has to be known before.
    async learnSend() {
      if (only()) await probe(NOTICE_MS);
    },

    // False if no selector finds a button that can be pressed.
    async bySelector({ ms, rehearsing }) {
      if (!holdsText() && only()) write(text);
      const found = await until(() => find("send").length || changed().length, NOTICE_MS);
      const [button, another] = (found && find("send").length && (await until(() => find("send").filter(enabled), ms))) || [];
      if (!button || another) return false;
      sendOffset = offsetOf(button);
      return rehearsing || taken(() => button.click(), ms);
    },

    // Before a real Enter. False while a dialog keeps the focus.
    focus({ ms }) {
      if (!holdsText() && only()) write(text);
      editor.focus();
      if (document.activeElement !== editor) return false;
      const [button, another] = changed();
      if (button && !another) sendOffset = offsetOf(button);
      const key = new Promise((resolve) => {
        // A dialog can take the focus before the key arrives, and Enter would press its button.
        const guard = (event) => {
          if (!editor.contains(event.target)) event.preventDefault(), event.stopImmediatePropagation();
          resolve();
        };
        addEventListener("keydown", guard, { capture: true, once: true });
      });
      // A blinking caret would keep an idle browser drawing.
      pressed = taken(() => key.then(() => setTimeout(() => editor.blur())), ms);
      return true;
    },
    entered: () => pressed,

    // The controls that text brings up in the composer's box.
    async aim({ ms }) {
      if (!only()) return [];
      if (!senders) await probe(ms);
      write(text);
      aimed = senders && (await until(() => controls().filter((node) => enabled(node) && senders.includes(lookOf(node))), ms));
      senders = null;
      return (aimed ?? []).map(describe);
    },
    fire({ ms }) {
      sendOffset = offsetOf(aimed[0]);
      return taken(() => press(aimed[0]), ms);
    },

    refocus() {
      if (only()) editor.blur(), editor.focus({ preventScroll: true }), editor.blur();
    },

    // By behaviour, it is what has taken the place of Send.
    stop() {
      if (!only() || holdsText()) return;
      const inItsPlace = () => changed().filter((node) => sendOffset !== null && Math.abs(offsetOf(node) - sendOffset) < NEAR);
      const [button, another] = find("busy", undefined, inItsPlace);
      if (button && !another) press(button);
    },
  };
};
