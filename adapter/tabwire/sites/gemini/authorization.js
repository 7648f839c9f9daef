// The page's own proof of its login: a short-lived hash of a cookie, which itself never leaves the page.
async () => {
  const cookie = /(?:^|; )(?:SAPISID|__Secure-3PAPISID)=([^;]+)/.exec(document.cookie)?.[1];
  if (!cookie) return null;
  const now = Math.floor(Date.now() / 1000);
  const hash = await crypto.subtle.digest("SHA-1", new TextEncoder().encode(`${now} ${cookie} ${location.origin}`));
  const hex = [...new Uint8Array(hash)].map((byte) => byte.toString(16).padStart(2, "0")).join("");
  return {
    Authorization: `SAPISIDHASH ${now}_${hex}`,
    "X-Goog-AuthUser": location.pathname.match(/^\/u\/(\d+)/)?.[1] ?? "0",
  };
};
