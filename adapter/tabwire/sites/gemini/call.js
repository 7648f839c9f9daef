// Makes one batchexecute call with the page's own tokens, which never leave the page.
async ({ origin, rpc, args }) => {
  const page = window.WIZ_global_data;
  if (location.origin !== origin || !page) return { elsewhere: location.pathname.split("/")[1] };
  const prefix = location.pathname.match(/^\/u\/\d+/)?.[0] ?? "";
  const query = new URLSearchParams({
    rpcids: rpc,
    "source-path": `${prefix}/app`,
    bl: page.cfb2h,
    "f.sid": page.FdrFJe,
    hl: page.TuX5cc,
    _reqid: Math.floor(100000 + Math.random() * 900000),
    rt: "c",
  });
  const response = await fetch(`${prefix}/_/BardChatUi/data/batchexecute?${query}`, {
    method: "POST",
    headers: { "content-type": "application/x-www-form-urlencoded;charset=utf-8", "x-same-domain": "1" },
    body: new URLSearchParams({ "f.req": JSON.stringify([[[rpc, args, null, "generic"]]]), at: page.SNlM0e ?? "" }),
    redirect: "manual",
  });
  const account = page.S06Grb || page.W3Yyqf || page.qDCSke;
  return { status: response.status, text: await response.text(), account };
};
