"""The `tabwire` command."""
