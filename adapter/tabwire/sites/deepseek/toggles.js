// Sets the thinking and search toggles, whose state the page remembers. Returns how many there are.
async ({ selectors, wanted }) => {
  const toggles = () => document.querySelectorAll(selectors.toggle);
  for (const [position, on] of wanted.entries()) {
    const toggle = toggles()[position];
    if (toggle && toggle.matches(selectors.toggle_on) !== on) await toggle.click();
  }
  return toggles().length;
};
