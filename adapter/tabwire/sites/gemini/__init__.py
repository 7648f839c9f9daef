"""gemini.google.com. `docs/sites/gemini.md` says how sure each fact is."""
