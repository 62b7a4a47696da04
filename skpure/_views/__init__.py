"""What there is to say of a campaign, as typed data, and its words for each reader."""
