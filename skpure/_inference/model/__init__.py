"""The posterior over mean rewards. It guides and estimates, and proves nothing."""
