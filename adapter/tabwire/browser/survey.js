// Questions about a selector. Nothing here changes the page.
({ question, selector, also }) => {
  const answers = {
    valid() {
      try {
        document.querySelector(selector);
        return true;
      } catch {
        return false;
      }
    },
    shows: () =>
      [...document.querySelectorAll(selector)].some((node) => node.checkVisibility() && node.matches(also ?? "*")),
  };
  return answers[question]();
};
