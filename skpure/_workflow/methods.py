"""The short names by which a person chooses a method, and their identifiers."""

METHODS = {
    "bayesian": "BayesianIdentifier",
    "certified": "CertifiedIdentifier",
    "adaptive": "AdaptiveElimination",
    "fixed": "FixedElimination",
    "anytime": "AnytimeElimination",
    "neural": "NeuralElimination",
    "rage": "RAGE",
    "action": "ActionElimination",
}
METHOD_OF = {identifier: method for method, identifier in METHODS.items()}
