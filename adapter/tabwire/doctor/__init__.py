"""Finding out what is wrong without sending a message, and the evidence for a repair."""
