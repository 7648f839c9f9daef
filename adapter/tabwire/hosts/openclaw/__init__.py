"""OpenClaw's CLI backend: the plugin that OpenClaw loads, and the daemon's side of each turn."""
