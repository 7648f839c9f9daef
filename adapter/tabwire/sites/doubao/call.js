// Calls Doubao as its page does. The site's own wrapper around fetch adds the signature.
async ({ path, headers, body, constants, learned, ms, completion, waitOnly }) => {
  const stored = (key) => {
    try {
      return JSON.parse(localStorage.getItem(key))?.web_id;
    } catch {
      return undefined;
    }
  };
  const pagesOwn = () =>
    performance.getEntriesByType("resource").findLast(({ name }) => /\/im\/.*\bpc_version=/.test(name));
  const signing = () => !String(window.fetch).includes("native code");
  const identified = () => stored("samantha_web_web_id") && (pagesOwn() || performance.now() > ms);

  // Nothing announces that the page's scripts have run, so this has to poll.
  const deadline = Math.max(ms, performance.now());
  const ready = () => identified() && (signing() || !completion);
  while (!ready() && performance.now() < deadline) await new Promise((resume) => setTimeout(resume, 10));
  if (waitOnly) return signing();

  const seen = new URL(pagesOwn()?.name ?? location.origin).searchParams;
  const query = new URLSearchParams(constants);
  for (const key of [...Object.keys(constants), ...learned]) if (seen.has(key)) query.set(key, seen.get(key));
  const webId = stored(`__tea_cache_tokens_${constants.aid}`);
  const current = { device_id: stored("samantha_web_web_id"), web_id: webId, tea_uuid: webId };
  if (completion) {
    current.fp = document.cookie.match(/(?:^|; )s_v_web_id=([^;]*)/)?.[1];
    current.tz_name = Intl.DateTimeFormat().resolvedOptions().timeZone;
  }
  for (const [key, value] of Object.entries(current)) if (value) query.set(key, value);

  const sent = fetch(`${path}?${query}`, {
    method: body ? "POST" : "GET",
    headers,
    body,
    credentials: "include",
    cache: completion ? "default" : "no-store",
  });
  if (completion) {
    // The tap reads the answer; the page only has to keep the stream flowing.
    sent.then((response) => response.body.pipeTo(new WritableStream())).catch(() => {});
    return null;
  }
  const response = await sent;
  return { status: response.status, headers: Object.fromEntries(response.headers), text: await response.text() };
};
