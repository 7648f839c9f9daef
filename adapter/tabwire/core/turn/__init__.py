"""One message: its states, its record, its conversation and its outcome."""
