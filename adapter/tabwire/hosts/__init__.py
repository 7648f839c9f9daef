"""One translator per dialect, with no rules of its own."""
