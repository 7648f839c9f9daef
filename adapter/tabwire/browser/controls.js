// Finds the page's controls: by the profile's override, else by the known selector, else by what they do.
// Nothing here reads a label to find Send, Stop or an upload.
(selectors) => {
  const CONTROL = 'button, [role="button"], [role="switch"], [aria-pressed], [tabindex="0"], input[type="submit"]';
  const DISABLED = ':disabled, [aria-disabled="true"], [data-disabled="true"]';
  const DIALOG = 'dialog, [role="dialog"], [role="alertdialog"]';
  const ELSEWHERE = `nav, aside, search, [role="navigation"], [role="search"], ${DIALOG}`;
  // The narrowest composer on a saved page is 329 pixels wide, and a sidebar is about 260.
  const WIDE = 280;
  // How far the composer's box can reach beyond the composer.
  const REACH = { left: 200, right: 320, top: 170, bottom: 130 };
  // A change of layout, such as the end of a transition, mutates nothing.
  const LAYOUT_MS = 100;

  // A selector that is not valid finds nothing; doctor names it.
  const all = (selector, root = document) => {
    try {
      return [...root.querySelectorAll(selector)];
    } catch {
      return [];
    }
  };
  const rectOf = (node) => node.getBoundingClientRect();
  const shown = (node) => {
    if (!node.checkVisibility({ visibilityProperty: true })) return false;
    const { width, height, left, right } = rectOf(node);
    return width > 1 && height > 1 && right > 0 && left < innerWidth;
  };
  const onScreen = (node) =>
    shown(node) && node.checkVisibility({ opacityProperty: true }) && rectOf(node).bottom > 0 && rectOf(node).top < innerHeight;

  const rungs = {};
  function find(name, fits = shown, byBehaviour = () => []) {
    for (const [rung, named] of Object.entries(selectors)) {
      const nodes = named[name] ? all(named[name]).filter(fits) : [];
      if (nodes.length) return (rungs[name] = rung), nodes;
    }
    const nodes = byBehaviour();
    if (nodes.length) rungs[name] = "behaviour";
    return nodes;
  }

  // The first value of `test` that is true and not an empty list, or null after `ms`.
  function until(test, ms) {
    const attempt = () => {
      const value = test();
      return value && value.length !== 0 ? value : null;
    };
    return (
      attempt() ??
      new Promise((resolve) => {
        const look = (last) => {
          const value = attempt();
          if (!value && last !== true) return;
          watcher.disconnect();
          clearInterval(ticker);
          clearTimeout(timer);
          resolve(value);
        };
        const watcher = new MutationObserver(look);
        const ticker = setInterval(look, LAYOUT_MS);
        const timer = setTimeout(look, ms, true);
        watcher.observe(document, { subtree: true, childList: true, attributes: true, characterData: true });
      })
    );
  }

  const takesText = (node) =>
    node instanceof HTMLTextAreaElement
      ? !node.disabled && !node.readOnly
      : node.isContentEditable && !node.parentElement.isContentEditable;
  const likeAComposer = (node) =>
    onScreen(node) &&
    rectOf(node).width >= WIDE &&
    !node.matches(`${DISABLED}, [tabindex="-1"], [aria-hidden="true"]`) &&
    !node.closest(ELSEWHERE);

  function composers() {
    const editables = () => all("textarea, [contenteditable]").filter((node) => takesText(node) && likeAComposer(node));
    const found = find("composer", (node) => takesText(node) && shown(node), editables);
    const likely = found.length > 1 ? found.filter(likeAComposer) : found;
    return likely.length ? likely : found;
  }

  // The largest element that stays close around the composer. Behaviour never clicks outside it.
  function box() {
    const [composer, another] = composers();
    if (!composer || another) return null;
    const inner = rectOf(composer);
    let found = composer;
    for (let node = composer.parentElement; node !== document.body; node = node.parentElement) {
      const outer = rectOf(node);
      // An inline or boxless wrapper has no size of its own to judge.
      if (!outer.width || !outer.height) continue;
      if (Object.entries(REACH).some(([side, most]) => Math.abs(outer[side] - inner[side]) > most)) break;
      found = node;
    }
    return found;
  }

  const inBox = (selector) => ((root) => (root ? all(selector, root) : []))(box());
  const innermost = (nodes) => nodes.filter((node) => !nodes.some((other) => other !== node && node.contains(other)));

  return {
    rungs,
    hasSelector: (name) => Object.values(selectors).some((named) => named[name]),
    all,
    shown,
    find,
    until,
    composers,
    inBox,
    innermost,
    controls: () => innermost(inBox(CONTROL).filter((node) => !takesText(node) && shown(node))),
    // A wrapper can carry the state of the button inside it.
    enabled: (node) => !node.closest(DISABLED) && !find("disabled", (off) => off.contains(node)).length,
    messages: () => find("message", () => true),
    challenges: () => find("challenge", onScreen),
    dialogs: () => all(DIALOG).filter(onScreen),

    // Menus open on the pointer's way down. Unlike a click at a position, this cannot land on anything else.
    press(node) {
      const { x, y, width, height } = rectOf(node);
      const pointer = { bubbles: true, cancelable: true, composed: true, pointerType: "mouse", isPrimary: true };
      const at = { ...pointer, clientX: x + width / 2, clientY: y + height / 2 };
      for (const type of ["pointerdown", "mousedown", "pointerup", "mouseup"]) node.dispatchEvent(new PointerEvent(type, at));
      node.click();
    },

    // Without its text or labels, which can name the owner.
    describe(node) {
      const { x, y, width, height } = rectOf(node);
      const classes = [...node.classList].slice(0, 2).map((name) => `.${name}`);
      return `${node.localName}${classes.join("")} (${Math.round(width)}×${Math.round(height)} at ${Math.round(x)},${Math.round(y)})`;
    },
  };
};
