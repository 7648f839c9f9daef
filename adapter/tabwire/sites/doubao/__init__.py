"""doubao.com. `docs/sites/doubao.md` says how sure each fact is."""
