"""What particular clients do, written once. Each fact is from that client's own source or traffic."""
