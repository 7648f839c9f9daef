"""The crash test: a driver that breaks things, and a checker that compares the store with the sites."""
