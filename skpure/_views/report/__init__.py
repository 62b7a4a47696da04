"""One page on a campaign, in everyday words, that needs no other file."""
