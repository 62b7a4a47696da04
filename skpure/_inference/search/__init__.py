"""Choose the pulls that find the answer soonest."""
