"""The paper's algorithms, and its baselines."""
