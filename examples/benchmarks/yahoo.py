"""Read the Yahoo R6A click log, for those who hold its licence.

    python examples/benchmarks/yahoo.py ydata-fp-td-clicks-v1_0.20090501.gz

prints what a log holds; `paper.py --yahoo LOG` runs the paper's experiment on it.
A line is one visit: a time, the article shown, a click, then a block of features for
the user and one for each candidate article.

    1241160900 109513 0 |user 2:0.1 3:0.2 4:0.3 5:0.2 6:0.2 1:1 |109513 2:0.3 ...
"""

import argparse
import fileinput
import functools
import math
import zlib
from collections import Counter

import numpy as np

N_FEATURES = 6


@functools.lru_cache(maxsize=4096)  # The same few articles recur on every line.
def parse_block(block):
    """Return a block's name and its features by index, or None for the features."""
    name, *pairs = block.split() or [""]
    try:
        by_index = {int(i): float(value) for i, value in (p.split(":") for p in pairs)}
        features = tuple(by_index[i + 1] for i in range(N_FEATURES))
    except (KeyError, ValueError):
        return name, None
    valid = len(pairs) == N_FEATURES and all(map(math.isfinite, features))
    return name, features if valid else None


def parse_visit(line, counts):
    """Return the user's features, the shown article's, and the click.

    Return None if the article's are missing. Flaws that the log is known to have are
    added to `counts`; anything else is an error.
    """
    head, *blocks = line.split("|")
    fields = head.split()
    if len(fields) != 3 or fields[2] not in ("0", "1") or not blocks:
        raise ValueError("expected a time, an article, a click of 0 or 1, then |user")
    name, user = parse_block(blocks[0])
    if name != "user" or user is None:
        raise ValueError("expected |user and index:value for the indices 1 to 6")
    shown = None
    for name, features in map(parse_block, blocks[1:]):
        if features is None:
            counts["malformed article blocks"] += 1
        elif name == fields[1]:
            shown = features
    if shown is None:
        counts["visits without the shown article's features"] += 1
        return None
    return user, shown, fields[2] == "1"


def read_visits(path, counts):
    """Stream the usable visits of a log, which is gzipped if its name ends in .gz."""
    with fileinput.hook_compressed(path, "r", encoding="utf-8-sig") as lines:
        try:
            for number, line in enumerate(lines, start=1):
                try:
                    visit = parse_visit(line, counts) if line.strip() else None
                except ValueError as error:
                    raise ValueError(
                        f"{path}, line {number}: {error}; got {line[:70]!r}."
                    ) from None
                if visit is not None:
                    yield visit
        except (EOFError, OSError, UnicodeDecodeError, zlib.error) as error:
            raise ValueError(
                f"{path} is not a whole log in UTF-8, or gzipped with a name that "
                f"ends in .gz: {error}"
            ) from None


def sample_visits(path, size=10_000, seed=0):
    """Draw up to `size` unclicked and `size` clicked visits, uniformly, in one pass.

    Returns two arrays with 36 columns, the outer product of the user's features and
    the article's, and a count of what was read and skipped.
    """
    rng = np.random.default_rng(seed)
    counts = Counter()
    unclicked, clicked = [], []
    for user, article, click in read_visits(path, counts):
        kept = clicked if click else unclicked
        kind = "clicked visits" if click else "unclicked visits"
        counts[kind] += 1
        if len(kept) < size:
            kept.append((user, article))
        elif (slot := rng.integers(counts[kind])) < size:
            kept[slot] = (user, article)
    return _outer_products(unclicked), _outer_products(clicked), counts


def _outer_products(pairs):
    users, articles = np.reshape(pairs, (-1, 2, N_FEATURES)).transpose(1, 0, 2)
    return (users[:, :, None] * articles[:, None, :]).reshape(-1, N_FEATURES**2)


def draw_arms(unclicked, clicked, seed):
    """Return the paper's 200 arms and their means: 5 clicks at 0.8, the rest at 0.3."""
    if len(clicked) < 5 or len(unclicked) < 195:
        raise ValueError(
            "The problem needs 5 clicked and 195 unclicked visits; the log has "
            f"{len(clicked)} and {len(unclicked)}."
        )
    rng = np.random.default_rng(seed)
    X = np.vstack(
        [
            rng.choice(clicked, 5, replace=False),
            rng.choice(unclicked, 195, replace=False),
        ]
    )
    order = rng.permutation(200)
    return X[order], np.repeat([0.8, 0.3], [5, 195])[order]


def main():
    parser = argparse.ArgumentParser(description="Summarise a Yahoo R6A click log.")
    parser.add_argument("log", help="one day's log, plain or .gz")
    try:
        unclicked, clicked, counts = sample_visits(parser.parse_args().log)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    X = np.vstack([unclicked, clicked])
    if not len(X):
        parser.exit(1, "The log holds no usable visit.\n")
    for kind, count in sorted(counts.items()):
        print(f"{count:>12,} {kind}")
    print(f"Sampled features: rank {np.linalg.matrix_rank(X)}, mean {X.mean():.6g}")


if __name__ == "__main__":
    main()
