// Which conversation the page shows, and moving to another one without loading the page again.
({ composers, find, hasSelector, messages, press, rungs, until }) => {
  const same = (one, other) => one.replace(/\/$/, "") === other.replace(/\/$/, "");
  // The messages of the conversation that the page is leaving. A page may reuse their elements for the next one's.
  let leaving = new Map();
  const isOld = (node) => node.isConnected && leaving.get(node) === node.textContent;
  const hasLeft = () => !leaving.size || [...leaving.keys()].some((node) => !isOld(node));
  const arrived = () => hasLeft() && messages().some((node) => !isOld(node));

  // The page's router answers to this as it does to the Back button.
  function go(path) {
    history.replaceState(history.state, "", path);
    dispatchEvent(new PopStateEvent("popstate", { state: history.state }));
  }

  return {
    rungs: () => rungs,

    // False if the page does not leave, or if no selector finds the messages by which that would be seen.
    async go({ path, fromConversation, ms }) {
      leaving = new Map(messages().map((node) => [node, node.textContent]));
      if (fromConversation && !leaving.size) return false;
      go(path);
      return Boolean(await until(hasLeft, ms));
    },

    // A page can reopen its last conversation by itself. False if the messages stay.
    async blank({ path, waitMs, ms }) {
      await until(messages, waitMs);
      const [newChat, another] = find("new_chat");
      if (newChat && !another) press(newChat);
      else if (!same(location.pathname, path)) go(path);
      leaving = new Map();
      return Boolean(await until(() => !messages().length, ms));
    },

    // Until the page shows the conversation, it does not know which message to follow.
    async shows({ clue, ms }) {
      if (!clue && !hasSelector("message")) return false;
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
