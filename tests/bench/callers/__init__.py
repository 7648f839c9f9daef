"""Each caller makes one turn: `await caller(prompt)` gives a `Heard`."""
