// The elements around the composer, one a line: tags, and the attributes that a selector can use. No text.
() => {
  const TOKENS = ["id", "class", "role", "type", "name", "contenteditable", "disabled", "hidden"];
  const STATES = ["aria-disabled", "aria-haspopup", "aria-pressed", "data-testid", "data-test-id"];
  const LABELS = ["aria-label", "placeholder"];
  // A label can greet its user by name, so only the site's name and the words of a composer's controls stay.
  const WORDS = /^(send|stop|message|prompt|enter|ask|open|upload|attach|files?|menu|mode|picker)$/i;
  const WORDS_IN_CHINESE = /发送|停止|消息|上传|文件|模式/;
  const ELSEWHERE = "nav, aside, header, a[href], img";
  const [MOST_LINES, MOST_LEVELS] = [400, 8];

  const token = (word) => /^[a-z_][\w:-]{0,47}$/i.test(word) && !/\d{5}/.test(word);
  const pieces = new RegExp(`${WORDS_IN_CHINESE.source}|\\w+|\\S`, "gu");
  const allowed = (word) =>
    WORDS.test(word) || WORDS_IN_CHINESE.test(word) || location.hostname.split(".").includes(word.toLowerCase());
  const label = (text) => text.replace(pieces, (word) => (allowed(word) ? word : "x")).slice(0, 60);
  const shown = ({ name, value }) => {
    if (LABELS.includes(name)) return `${name}="${label(value.replace(/\s+/g, " "))}"`;
    if (![...TOKENS, ...STATES].includes(name)) return null;
    return value ? `${name}="${value.split(/\s+/).filter(token).join(" ")}"` : name;
  };

  const lines = [];
  const walk = (node, depth) => {
    if (lines.length === MOST_LINES || node.matches(`script, style, ${ELSEWHERE}`)) return;
    const attributes = [...node.attributes].map(shown).filter(Boolean);
    lines.push(`${"  ".repeat(depth)}<${[node.localName, ...attributes].join(" ")}>`);
    if (node.localName !== "svg") for (const child of node.children) walk(child, depth + 1);
  };

  // The composer's own selector may be what is broken, so this starts from whatever takes text.
  const editors = [...document.querySelectorAll('textarea, [contenteditable="true"], [role="textbox"]')];
  let root = editors.findLast((node) => node.checkVisibility());
  if (!root) return "The page shows nothing to type in.\n";
  for (let level = 0; level < MOST_LEVELS; level++) {
    const parent = root.parentElement;
    if (parent === document.body || parent.querySelector("nav, aside, header")) break;
    root = parent;
  }
  walk(root, 0);
  return `${lines.join("\n")}\n`;
};
