"""From a posterior: the answer, the stop and the forecast."""
