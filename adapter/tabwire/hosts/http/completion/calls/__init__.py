"""Reading tool calls out of a reply, as models really write them. No I/O."""
