"""Sending: from a request's arrival, through the queue and the gate, to the end of its answer."""
