// Fills the composer and clicks Send as soon as the page allows it.
async ({ selectors, text }) => {
  const editor = document.querySelector(selectors.composer);
  if (editor instanceof HTMLTextAreaElement) editor.value = text;
  else editor.replaceChildren(Object.assign(document.createElement("p"), { textContent: text }));
  editor.dispatchEvent(new InputEvent("input", { bubbles: true }));
  // A rich editor learns of the edit in a microtask.
  await null;
  const button = document.querySelector(selectors.send);
  if (!button || button.closest(selectors.disabled)) throw new Error("the page did not take the text");
  button.click();
};
