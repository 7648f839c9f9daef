import keysyms from "./novnc/core/input/keysymdef.js";
import RFB from "./novnc/core/rfb.js";

const element = (id) => document.getElementById(id);
const say = (text) => (element("status").textContent = text);

const screen = new RFB(element("screen"), new URL("vnc", location.href).href.replace("http", "ws"));
screen.scaleViewport = true;
screen.addEventListener("connect", () => {
  say("Sign in below, and pass any check. Then press Done.");
  screen.focus();
});
screen.addEventListener("disconnect", () => {
  say(element("done").disabled ? "Finished. The terminal shows the result." : "Disconnected. Reload, or see the terminal.");
});

// The two browsers share no clipboard and no input method.
element("typing").addEventListener("submit", (event) => {
  event.preventDefault();
  for (const character of element("text").value) screen.sendKey(keysyms.lookup(character.codePointAt(0)));
  element("text").value = "";
  screen.focus();
});

element("done").addEventListener("click", async () => {
  element("done").disabled = true;
  await fetch("done", { method: "POST" });
});
