import Quill from "quill";

window.mountEditor = (host, { onChange, onSubmit, initial = "", attributes = {} }) => {
  const submit = { key: "Enter", shiftKey: false, handler: () => void onSubmit() };
  const quill = new Quill(host.appendChild(document.createElement("div")), {
    formats: [],
    modules: { keyboard: { bindings: { submit } } },
  });
  for (const [name, value] of Object.entries(attributes)) {
    quill.root.setAttribute(name, name === "class" ? `${quill.root.className} ${value}` : value);
  }
  // Quill's document always ends with a line break of its own.
  const getText = () => quill.getText().slice(0, -1);
  quill.setText(`${initial}\n`);
  quill.on("text-change", () => onChange(getText()));
  return { getText, clear: () => quill.setText("") };
};
