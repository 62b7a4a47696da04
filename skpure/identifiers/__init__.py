"""Estimators that choose pulls and decide when to stop."""
