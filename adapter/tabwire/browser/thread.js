// Which conversation the page shows, and moving to another one without loading the page again.
({ composers, find, messages, press, rungs, until }) => {
  const same = (one, other) => one.replace(/\/$/, "") === other.replace(/\/$/, "");
  // The messages of the conversation that the page is leaving.
  let leaving = new Set();
  const arrived = () => messages().some((node) => !leaving.has(node));

  // The page's router answers to this as it does to the Back button.
  function go(path) {
    history.replaceState(history.state, "", path);
    dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
  }

  return {
    rungs: () => rungs,

    go({ path }) {
      leaving = new Set(messages());
      go(path);
    },

    // A page can reopen its last conversation by itself. False if the messages stay.
    async blank({ path, waitMs, ms }) {
      await until(messages, waitMs);
      const [newChat, another] = find("new_chat");
      if (newChat && !another) press(newChat);
      else if (!same(location.pathname, path)) go(path);
      leaving = new Set();
      return Boolean(await until(() => !messages().length, ms));
    },

    // Until the page shows the conversation, it does not know which message to follow.
    async shows({ clue, ms }) {
      const hasClue = () => clue && document.body.textContent.includes(clue) && (rungs.message = "behaviour");
      return Boolean(await until(() => arrived() || hasClue(), ms));
    },

    // The column that holds the composer and the messages, or null. Sidebars and account menus lie beside it.
    column({ margin }) {
      const [composer] = composers().map((node) => node.getBoundingClientRect());
      if (!composer) return null;
      // A selector that also matches something far to the side must not widen the picture.
      const near = (box) => box.width && box.left > composer.left - 3 * margin && box.right < composer.right + 6 * margin;
      const others = [...find("send"), ...messages()].map((node) => node.getBoundingClientRect()).filter(near);
      const x = Math.max(0, Math.min(composer.left - margin, ...others.map((box) => box.left)));
      const right = Math.min(innerWidth, Math.max(composer.right + margin, ...others.map((box) => box.right)));
      return { x, y: 0, width: right - x, height: innerHeight };
    },
  };
};
