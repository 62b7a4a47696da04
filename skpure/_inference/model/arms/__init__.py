"""The model of independent pulls: Gaussian processes over the features."""
