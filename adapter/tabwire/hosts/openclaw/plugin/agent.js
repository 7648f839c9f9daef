// The agent models' transport: one subprocess for each model call, whose lines become OpenClaw's stream events.
import { createInterface } from "node:readline";
import { createAssistantMessageEventStream } from "openclaw/plugin-sdk/llm";
import { shared } from "./runs.js";

const FREE = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
const NO_RESULT = "tabwire: Its subprocess ended without an answer. The message may have been sent. Run: tabwire doctor";

export function agentProvider(api, start) {
  const stream = (model, context, options = {}) => {
    const answer = new Answer(model);
    ask(start, request(model, context, options), options.signal, answer).catch((error) =>
      answer.end({ errorText: `tabwire cannot be started (${error.code}). Run: tabwire openclaw install --agent` }),
    );
    return answer.events;
  };
  return {
    // A profile of one's own, or one with a mode, is like the listed models in all but its name.
    resolveDynamicModel({ provider, modelId }) {
      const { api: dialect, baseUrl, models } = api.runtime.config.current().models?.providers?.[provider] ?? {};
      return models && { ...models[0], id: modelId, name: modelId, provider, api: dialect, baseUrl, cost: FREE };
    },
    // OpenClaw would otherwise class an error by its words, and try "rate limits" ten times more.
    classifyFailoverReason: () => "unclassified",
    createStreamFn: () => stream,
    wrapSimpleCompletionStreamFn: () => stream,
  };
}

function request(model, { systemPrompt, messages, tools }, { requestId = "", sessionId, reasoning }) {
  const [, run, compaction] = /^(.*?)(?::compaction:([^:]+))?:model:\d+$/.exec(requestId) ?? [];
  const ids = shared.runs.get(run) ?? shared.runs.get(sessionId);
  const answered = messages.findLastIndex(({ role }) => role === "assistant");
  // Earlier images are on the site already, and would make every request as large as all of them.
  const lean = ({ content }, index) =>
    index < answered && Array.isArray(content) ? content.filter(({ type }) => type !== "image") : content;
  return {
    model: model.id,
    think: reasoning,
    ids: ids && compaction ? { ...ids, runId: compaction } : ids,
    system: systemPrompt,
    messages: messages.map((message, index) => ({ ...message, details: undefined, content: lean(message, index) })),
    tools: tools?.map(({ name, description, parameters }) => ({ name, description, parameters })),
  };
}

// OpenClaw can cut a tool result in the middle of a surrogate pair.
const wellFormed = (_key, value) => (typeof value === "string" ? value.toWellFormed() : value);

async function ask(start, request, signal, answer) {
  if (signal?.aborted) return answer.abort();
  const child = start(["agent"], { stdio: ["pipe", "pipe", "ignore"] });
  await new Promise((resolve, reject) => child.on("spawn", resolve).on("error", reject));
  const stop = () => (child.kill(), answer.abort());
  if (signal?.aborted) return stop();
  signal?.addEventListener("abort", stop);
  child.stdin.on("error", () => {}).end(JSON.stringify(request, wellFormed));
  for await (const line of createInterface(child.stdout)) {
    const said = line && JSON.parse(line);
    if (said.kind === "result") answer.end(said);
    else if (said.kind === "text" || said.kind === "thinking") answer.add(said.kind, said.text);
  }
  signal?.removeEventListener("abort", stop);
  answer.end({ text: NO_RESULT });
}

class Answer {
  events = createAssistantMessageEventStream();
  #message;
  #open = null;
  #ended = false;

  constructor({ api, provider, id }) {
    const usage = { ...FREE, totalTokens: 0, cost: { ...FREE, total: 0 } };
    this.#message = { role: "assistant", content: [], api, provider, model: id, usage, stopReason: "stop", timestamp: Date.now() };
    this.events.push({ type: "start", partial: this.#message });
  }

  add(kind, delta) {
    if (this.#ended || !delta) return;
    if (this.#open?.type !== kind) {
      this.#close();
      this.#message.content.push((this.#open = { type: kind, [kind]: "" }));
      this.#push(`${kind}_start`);
    }
    this.#open[kind] += delta;
    this.#push(`${kind}_delta`, { delta });
  }

  abort() {
    this.#finish("aborted", "Stopped.");
  }

  end({ text = "", calls = [], errorText, responseId, inputTokens = 0, outputTokens = 0 }) {
    if (this.#ended) return;
    if (errorText) return this.#finish("error", errorText);
    const message = this.#message;
    const texts = message.content.filter(({ type }) => type === "text");
    const shown = texts.map((block) => block.text).join("");
    if (text.startsWith(shown)) this.add("text", text.slice(shown.length));
    else texts.forEach((block, index) => (block.text = index ? "" : text));
    this.#close();
    for (const call of calls) {
      const toolCall = { type: "toolCall", ...call, arguments: JSON.parse(call.arguments) };
      message.content.push(toolCall);
      this.#push("toolcall_start");
      this.#push("toolcall_delta", { delta: call.arguments });
      this.#push("toolcall_end", { toolCall });
    }
    message.responseId = responseId;
    Object.assign(message.usage, { input: inputTokens, output: outputTokens, totalTokens: inputTokens + outputTokens });
    this.#finish(calls.length ? "toolUse" : "stop");
  }

  #finish(reason, errorMessage) {
    if (this.#ended) return;
    this.#ended = true;
    const message = Object.assign(this.#message, { stopReason: reason }, errorMessage && { errorMessage });
    this.events.push(errorMessage ? { type: "error", reason, error: message } : { type: "done", reason, message });
    this.events.end(message);
  }

  #close() {
    if (this.#open) this.#push(`${this.#open.type}_end`, { content: this.#open[this.#open.type] });
    this.#open = null;
  }

  #push(type, more) {
    this.events.push({ type, contentIndex: this.#message.content.length - 1, ...more, partial: this.#message });
  }
}
