// The column that holds the composer and the messages, or null. Sidebars and account menus lie beside it.
({ selectors, margin }) => {
  const boxes = (name) =>
    [...document.querySelectorAll(selectors[name])]
      .filter((node) => node.checkVisibility())
      .map((node) => node.getBoundingClientRect());
  const [composer] = boxes("composer");
  if (!composer) return null;
  const middle = (composer.left + composer.right) / 2;
  // A selector that also matched a wider element must not widen the picture.
  const within = [composer, ...boxes("send"), ...boxes("message")].filter(
    (box) => box.width && box.left >= composer.left - 2 * margin && box.right <= middle + composer.width,
  );
  const x = Math.max(0, Math.min(...within.map((box) => box.left)) - margin);
  const right = Math.min(innerWidth, Math.max(...within.map((box) => box.right)) + margin);
  return { x, y: 0, width: right - x, height: innerHeight };
};
