// Hands the page a file: by its file input, which may be behind a menu, or else as a paste or a drop.
({ all, composers, dialogs, find, inBox, press, rungs, until }) => {
  const FILE_INPUT = 'input[type="file"]';
  const carrier = Object.assign(document.createElement("input"), { type: "file" });
  let inputs = [];
  let item = null;
  let earlierDialogs = [];

  const isInput = (node) => node.matches(FILE_INPUT);
  const accepts = (input, { name, type }) => {
    const kinds = input.accept.toLowerCase().split(",").map((kind) => kind.trim()).filter(Boolean);
    const fits = (kind) =>
      kind.startsWith(".") ? name.toLowerCase().endsWith(kind) : kind === "*/*" || kind === type || kind === type.replace(/\/.*/, "/*");
    return !kinds.length || kinds.some(fits);
  };

  function transfer({ name, type }) {
    const data = new DataTransfer();
    data.items.add(new File([carrier.files[0]], name, { type }));
    return data;
  }

  return {
    rungs: () => rungs,
    carrier: () => carrier,

    // "input", "item" for a menu entry that opens a file chooser, or null; and whether a menu was opened.
    async locate({ ms }) {
      earlierDialogs = dialogs();
      item = null;
      inputs = find("file_input", isInput, () => inBox(FILE_INPUT));
      const [menu, another] = inputs.length ? [] : find("upload_menu");
      const opens = Boolean(menu && !another);
      if (opens) {
        const earlier = new Set(all(FILE_INPUT));
        const appeared = () => all(FILE_INPUT).filter((input) => !earlier.has(input));
        press(menu);
        await until(() => ([item] = find("upload_item")).length || (inputs = find("file_input", isInput, appeared)).length, ms);
      }
      return [item ? "item" : inputs.length ? "input" : null, opens];
    },

    openChooser: () => press(item),
    chosen: ({ input }) => void (inputs = [input]),

    // False if the page does not take that type.
    input(file) {
      const input = inputs.find((one) => accepts(one, file));
      if (!input) return false;
      input.files = transfer(file).files;
      for (const type of ["input", "change"]) input.dispatchEvent(new Event(type, { bubbles: true }));
      return true;
    },

    paste(file) {
      composers()[0]?.dispatchEvent(new ClipboardEvent("paste", { bubbles: true, cancelable: true, clipboardData: transfer(file) }));
      return true;
    },

    drop(file) {
      const drag = { bubbles: true, cancelable: true, dataTransfer: transfer(file) };
      for (const type of ["dragenter", "dragover", "drop"]) composers()[0]?.dispatchEvent(new DragEvent(type, drag));
      return true;
    },

    // By behaviour, it is a dialog that has come instead of the upload.
    async asksConsent({ ms }) {
      return Boolean((await until(() => find("consent"), ms)) || dialogs().some((dialog) => !earlierDialogs.includes(dialog)));
    },
  };
};
