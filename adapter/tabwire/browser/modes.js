// Sets the mode, by a menu or by toggles. The gate has the last word on whether that worked.
({ all, controls, find, innermost, press, rungs, shown, until }) => {
  const ENTRY = '[role^="menuitem"], [role="option"]';
  // A page that has no such control is waited for only once.
  const since = performance.now();
  const left = (ms) => Math.max(0, since + ms - performance.now());

  function wordsOf(node) {
    const walker = document.createTreeWalker(node, NodeFilter.SHOW_TEXT);
    const words = [];
    while (walker.nextNode()) words.push(walker.currentNode.data);
    return ` ${words.join(" ").replace(/\s+/g, " ")} `;
  }

  // "Flash Lite" has the label "Flash" in it too, so the mode with the most of its labels in the text wins.
  function modeOf(node, labels) {
    const words = wordsOf(node);
    const scored = Object.entries(labels).map(([mode, own]) => [mode, own.filter((label) => words.includes(` ${label} `)).join("").length]);
    const [mode, score] = scored.sort((one, other) => other[1] - one[1])[0] ?? [];
    return score ? mode : null;
  }

  function button(labels) {
    const labelled = (nodes) => nodes.filter((node) => modeOf(node, labels));
    const found = find("mode_button", undefined, () => labelled(controls()));
    const [one, another] = found.length > 1 ? labelled(found) : found;
    return one && !another && wordsOf(one).trim() ? one : null;
  }

  // Only what the press has brought up counts as the menu.
  async function open(control, ms) {
    const before = new Set(all(`${ENTRY}, button`).filter(shown));
    const fresh = (node) => !before.has(node) && shown(node);
    const byBehaviour = () => innermost(all(`${ENTRY}, :is([role="menu"], [role="listbox"]) button`).filter(fresh));
    press(control);
    return (await until(() => find("mode_item", fresh, byBehaviour), ms)) ?? [];
  }

  const toggles = () => find("toggle", undefined, () => controls().filter((node) => node.matches("[aria-pressed]")));
  const isOn = (toggle) => find("toggle_on", (node) => node === toggle, () => (toggle.ariaPressed === "true" ? [toggle] : [])).length > 0;

  return {
    rungs: () => rungs,

    // Null when there is nothing more to do; else the modes that the menu, which is left open, has instead.
    async choose({ labels, wanted, position, usual, patient, insist, ms }) {
      const control = await until(() => button(labels), patient || insist ? left(ms) : 0);
      const current = control && modeOf(control, labels);
      if (!control || (!insist && (current === wanted || (!current && usual)))) return null;
      const entries = await open(control, ms);
      const modes = entries.map((entry) => modeOf(entry, labels));
      const entry = modes.includes(wanted) ? entries[modes.indexOf(wanted)] : position !== null && !modes.at(position) && entries.at(position);
      if (!entry) return modes.filter(Boolean);
      const before = wordsOf(control);
      press(entry);
      await until(() => !control.isConnected || wordsOf(control) !== before || !entry.isConnected, ms);
      return null;
    },

    async offered({ labels, ms }) {
      const control = await until(() => button(labels), left(ms));
      return control ? (await open(control, ms)).map((entry) => modeOf(entry, labels)).filter(Boolean) : [];
    },

    // Returns how many there are.
    async toggle({ wanted, ms }) {
      await until(toggles, left(ms));
      for (const [position, on] of wanted.entries()) {
        const toggle = toggles()[position];
        if (!toggle || isOn(toggle) === on) continue;
        press(toggle);
        await until(() => isOn(toggles()[position]) === on, ms);
      }
      return toggles().length;
    },
  };
};
