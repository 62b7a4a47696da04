"""Choose the pulls and the stakes of a proof. Any choice is valid."""
