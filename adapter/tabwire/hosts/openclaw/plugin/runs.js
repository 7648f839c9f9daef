// What OpenClaw knows of a run, as tabwire's `Run`. The rules that follow from it are tabwire's.
import { randomUUID } from "node:crypto";

const MOST_REMEMBERED = 200;

// OpenClaw loads several copies of a plugin in one process, and a hook can fire in any of them.
export const shared = (globalThis[Symbol.for("tabwire")] ??= {
  seal: randomUUID(),
  runs: new Map(),
  reminders: new Map(),
});

export function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_REMEMBERED) map.delete(map.keys().next().value);
}

export const entryOf = (api, { agentId, sessionKey }) =>
  sessionKey ? api.runtime.agent.session.getSessionEntry({ agentId, sessionKey }) : undefined;

export function idsOf(api, context) {
  const { agentId, sessionKey, sessionId, runId, trigger, senderId, inputProvenance } = context;
  const entry = entryOf(api, context);
  const { defaults, entries } = api.runtime.config.current().agents ?? {};
  const own = entries?.[agentId];
  const fallbacks = (own?.model ?? defaults?.model)?.fallbacks ?? [];
  const place = fallbacks.indexOf(`${context.modelProviderId}/${context.modelId}`);
  return {
    sessionId,
    sessionKey,
    // A fallback model is asked under the run id of the one that failed.
    runId: place < 0 ? runId : `${runId}~${place + 1}`,
    agentId,
    trigger,
    // A scheduled job in the session renews the revision too, but leaves the start.
    epoch: [entry?.lifecycleRevision, entry?.sessionStartedAt ?? ""].join(" ").trimEnd(),
    inChat: Boolean(senderId),
    origin: inputProvenance?.kind,
    source: inputProvenance?.sourceTool,
    stateDir: api.runtime.state.resolveStateDir(),
    startedAt: Date.now(),
    // A model that the person chose for the session has no fallback, and nor has the last one.
    hasFallback: entry?.modelOverrideSource !== "user" && place < fallbacks.length - 1,
    hasHeartbeatPrompt: Boolean(own?.heartbeat?.prompt ?? defaults?.heartbeat?.prompt),
    reminders: [...shared.reminders.values()],
  };
}
