// OpenClaw's own gateway client, as JSON lines: {id, method, params} in; {id, result or error} and events out.
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const [program, url, token] = process.argv.slice(2);
const { GatewayClient } = await import(createRequire(program).resolve("openclaw/plugin-sdk/gateway-runtime"));
const print = (message) => console.log(JSON.stringify(message));

const client = await new Promise((resolve, reject) => {
  const made = new GatewayClient({
    url,
    token,
    clientName: "cli",
    mode: "cli",
    onEvent: print,
    onHelloOk: () => resolve(made),
    onConnectError: reject,
  });
  made.start();
});

for await (const line of createInterface(process.stdin)) {
  const { id, method, params } = JSON.parse(line);
  client.request(method, params, { timeoutMs: 120_000 }).then(
    (result) => print({ id, result }),
    (error) => print({ id, error: String(error) }),
  );
}
process.exit();
