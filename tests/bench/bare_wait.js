// Resolves once `selector` matches. Playwright's own waits poll, which would slow the baseline.
(selector) =>
  document.querySelector(selector) ? null : new Promise((resolve) => {
    new MutationObserver(() => document.querySelector(selector) && resolve(null)).observe(document, {
      subtree: true,
      childList: true,
      attributes: true,
    });
  });
