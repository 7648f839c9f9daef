import { createElement, useState } from "react";
import { flushSync } from "react-dom";
import { createRoot } from "react-dom/client";

window.mountEditor = (host, { onChange, onSubmit, initial = "", attributes = {} }) => {
  const { class: className, ...others } = attributes;
  let text = initial;
  let change;

  function Field() {
    const [value, setValue] = useState(initial);
    change = (next) => {
      setValue((text = next));
      onChange(next);
    };
    return createElement("textarea", {
      ...others,
      className,
      value,
      onChange: (event) => change(event.target.value),
      onKeyDown(event) {
        if (event.key !== "Enter" || event.shiftKey) return;
        event.preventDefault();
        onSubmit();
      },
    });
  }

  flushSync(() => createRoot(host).render(createElement(Field)));
  return { getText: () => text, clear: () => change("") };
};
