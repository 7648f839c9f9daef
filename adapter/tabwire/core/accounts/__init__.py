"""Accounts: their pacing, their tabs, and the direct calls made through those."""
