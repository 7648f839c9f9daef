"""The plugin that OpenClaw loads, and the daemon's side of its two kinds of model: the plain chat and the agent."""
