"""Sessions: reading, moving and deleting them, and finding the one that a transcript continues."""
