"""What each screen shows, and what its form does."""
