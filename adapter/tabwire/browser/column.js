// The column that holds the composer and the messages, or null. Sidebars and account menus lie beside it.
({ selectors, margin }) => {
  const boxes = (name) =>
    [...document.querySelectorAll(selectors[name])]
      .filter((node) => node.checkVisibility())
      .map((node) => node.getBoundingClientRect());
  const [composer] = boxes("composer");
  if (!composer) return null;
  // A selector that also matches something far to the side must not widen the picture.
  const near = (box) => box.left > composer.left - 3 * margin && box.right < composer.right + 6 * margin;
  const others = [...boxes("send"), ...boxes("message")].filter(near);
  const x = Math.max(0, Math.min(composer.left - margin, ...others.map((box) => box.left)));
  const right = Math.min(innerWidth, Math.max(composer.right + margin, ...others.map((box) => box.right)));
  return { x, y: 0, width: right - x, height: innerHeight };
};
