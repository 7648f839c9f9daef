// Calls DeepSeek's API with the page's current token, which never leaves the page.
async ({ path, headers, body, tapped }) => {
  const token = JSON.parse(localStorage.getItem("userToken"))?.value;
  if (!token) return null;
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { ...headers, authorization: `Bearer ${token}`, ...(body && { "content-type": "application/json" }) },
    body,
    cache: "no-store",
  });
  if (tapped) {
    response.body.pipeTo(new WritableStream()).catch(() => {});
    return { status: response.status };
  }
  return { status: response.status, text: await response.text() };
};
