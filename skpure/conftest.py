"""Leave out the docstring examples that need torch, where it is not installed."""

from importlib.util import find_spec

if not (find_spec("torch") and find_spec("skorch")):
    collect_ignore = [
        "embeddings/_ntk.py",
        "embeddings/_torch",
        "identifiers/_neural.py",
    ]
