"""What every API shares: from a `Question` to the pieces of its answer. An API only translates."""
