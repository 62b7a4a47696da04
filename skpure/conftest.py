"""Leave out the docstring examples that need an extra, where it is not installed."""

from importlib.util import find_spec

collect_ignore = [] if find_spec("flask") and find_spec("waitress") else ["web"]
if not (find_spec("torch") and find_spec("skorch")):
    collect_ignore += [
        "embeddings/_ntk.py",
        "embeddings/_torch",
        "identifiers/_neural.py",
    ]
