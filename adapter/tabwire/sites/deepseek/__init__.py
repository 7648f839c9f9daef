"""chat.deepseek.com. `docs/sites/deepseek.md` says how sure each fact is."""
