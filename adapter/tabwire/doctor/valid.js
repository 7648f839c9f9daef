// The names of those selectors that are not valid CSS.
(selectors) =>
  Object.keys(selectors).filter((name) => {
    try {
      document.querySelector(selectors[name]);
      return false;
    } catch {
      return true;
    }
  });
