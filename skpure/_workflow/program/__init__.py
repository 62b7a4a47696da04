"""Let a user's program do the measuring."""
