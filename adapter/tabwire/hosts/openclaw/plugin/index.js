import { spawn } from "node:child_process";
import { agentProvider } from "./agent.js";
import { entryOf, idsOf, remember, shared } from "./runs.js";

const [CHAT, AGENT] = ["tabwire", "tabwire-agent"];
const NO_NEED_TO_COMPACT = "tabwire: Compaction is not needed: the site keeps this conversation. To start afresh, type: /new";

// Without this, OpenClaw would ask for thinking on every turn.
const resolveThinkingProfile = () => ({ levels: ["off", "low", "medium", "high"].map((id) => ({ id })), defaultLevel: "off" });

export default {
  id: "tabwire",
  register(api) {
    const { python = "python3", home = "", agent = false } = api.pluginConfig ?? {};
    const tabwire = ["-P", "-m", "tabwire", "openclaw"];
    const env = { TABWIRE_HOME: home, TABWIRE_SEAL: shared.seal };
    const start = (args, options) =>
      spawn(python, [...tabwire, ...args], { env: { ...process.env, ...env }, windowsHide: true, ...options });
    const inBackground = (args, failure) => {
      const failed = () => api.logger.warn(failure);
      start(args, { detached: true, stdio: "ignore" })
        .on("error", failed)
        .on("exit", (code) => code === 0 || failed())
        .unref();
    };
    const defaultModel = (agentId) =>
      api.runtime.modelConfig.resolveDefaultModelForAgent({ cfg: api.runtime.config.current(), agentId });

    api.registerProvider({ id: CHAT, label: "tabwire", auth: [], resolveThinkingProfile });
    api.registerCliBackend({
      id: CHAT,
      ownsNativeCompaction: true,
      parseJsonlEvent: (line) => JSON.parse(line),
      resolveExecutionArgs: ({ baseArgs, thinkingLevel }) => [...baseArgs, "--think", thinkingLevel ?? "off"],
      config: {
        command: python,
        args: [...tabwire, "turn"],
        env,
        input: "stdin",
        output: "jsonl",
        modelArg: "--model",
        imageArg: "--image",
        systemPromptFileArg: "--system-file",
        systemPromptWhen: "always",
        sessionMode: "none",
        freshSessionRecovery: "invalidated-only",
        serialize: false,
      },
    });
    if (agent) {
      api.registerProvider({ id: AGENT, label: "tabwire agent", auth: [], resolveThinkingProfile, ...agentProvider(api, start) });
    }

    api.on("before_prompt_build", (_event, context) => {
      if (context.modelProviderId === AGENT) remember(shared.runs, context.runId, idsOf(api, context));
      if (context.modelProviderId !== CHAT) return;
      // Only the system prompt can carry a turn's ids to a CLI backend, and it also holds other people's text.
      // So the line with the ids starts with a secret.
      return { prependSystemContext: `${shared.seal} ${JSON.stringify(idsOf(api, context))}` };
    });

    api.on("before_compaction", (_event, context) => {
      remember(shared.runs, context.sessionId, { ...idsOf(api, context), trigger: "compaction" });
    });

    // A reminder that waits for the next heartbeat comes with the next message instead, as one event among others.
    api.on("cron_changed", ({ action, jobId, job }) => {
      if (action === "started" && job?.payload?.kind === "systemEvent") remember(shared.reminders, jobId, job.payload.text);
    });

    api.on("before_dispatch", ({ content, sessionKey }) => {
      if (!/^\/compact(?:[\s:@]|$)/i.test(content.trim())) return;
      const agentId = sessionKey?.split(":")[1];
      const provider = entryOf(api, { agentId, sessionKey })?.providerOverride ?? defaultModel(agentId).provider;
      if (provider === CHAT) return { handled: true, text: NO_NEED_TO_COMPACT };
    });

    api.on("gateway_start", () => {
      const { provider, model } = defaultModel();
      if ([CHAT, AGENT].includes(provider)) inBackground(["warm", "--", model], "The site did not load. Run: tabwire doctor");
    });

    api.on("session_end", ({ sessionId, reason }) => {
      if (reason !== "deleted") return;
      inBackground(["delete", "--", sessionId], `A session was not deleted on its site. Run: tabwire delete ${sessionId}`);
    });
  },
};
