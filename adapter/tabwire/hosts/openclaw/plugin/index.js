import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";

// Only the system prompt can carry a turn's ids to the subprocess, and it also holds other people's text.
// So the line with the ids starts with a secret, the same for every copy of this module in the process.
const seal = (globalThis[Symbol.for("tabwire.seal")] ??= randomUUID());

export default {
  id: "tabwire",
  register(api) {
    const { python = "python3", home = "" } = api.pluginConfig ?? {};
    const tabwire = ["-P", "-m", "tabwire", "openclaw"];
    const env = { TABWIRE_HOME: home, TABWIRE_SEAL: seal };

    api.registerCliBackend({
      id: "tabwire",
      ownsNativeCompaction: true,
      parseJsonlEvent: (line) => JSON.parse(line),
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

    api.on("before_prompt_build", (_event, context) => {
      const { modelProviderId, agentId, sessionKey, sessionId, runId, trigger, senderId, inputProvenance } = context;
      if (modelProviderId !== "tabwire") return;
      const ids = {
        sessionId,
        runId,
        agentId,
        trigger,
        epoch: api.runtime.agent.session.getSessionEntry({ agentId, sessionKey })?.lifecycleRevision,
        inChat: Boolean(senderId),
        origin: inputProvenance?.kind,
        source: inputProvenance?.sourceTool,
        stateDir: api.runtime.state.resolveStateDir(),
      };
      return { prependSystemContext: `${seal} ${JSON.stringify(ids)}` };
    });

    api.on("session_end", ({ sessionId, reason }) => {
      if (reason !== "deleted") return;
      const options = { env: { ...process.env, ...env }, detached: true, stdio: "ignore" };
      const failed = () => api.logger.warn(`A session was not deleted on its site. Run: tabwire delete ${sessionId}`);
      spawn(python, [...tabwire, "delete", "--", sessionId], options)
        .on("error", failed)
        .on("exit", (code) => code === 0 || failed())
        .unref();
    });
  },
};
