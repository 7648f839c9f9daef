import { Editor } from "@tiptap/core";
import StarterKit from "@tiptap/starter-kit";

const paragraph = (text) => ({ type: "paragraph", content: text ? [{ type: "text", text }] : [] });

window.mountEditor = (host, { onChange, onSubmit, initial = "", attributes = {} }) => {
  const getText = () => editor.getText({ blockSeparator: "\n" });
  const editor = new Editor({
    element: host,
    extensions: [StarterKit],
    content: { type: "doc", content: initial.split("\n").map(paragraph) },
    onUpdate: () => onChange(getText()),
    editorProps: {
      attributes,
      handleKeyDown(_, event) {
        if (event.key !== "Enter" || event.shiftKey) return false;
        onSubmit();
        return true;
      },
    },
  });
  return { getText, clear: () => editor.commands.clearContent(true) };
};
