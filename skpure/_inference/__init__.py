"""Confidence widths, e-processes and posteriors, as functions of arrays."""
