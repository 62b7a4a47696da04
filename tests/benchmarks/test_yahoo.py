import gzip
from collections import Counter

import numpy as np
import pytest
import yahoo
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

USER = "user 2:0.1 3:0.2 4:0.3 5:0.15 6:0.25 1:1.000000"
FIRST = "101 2:0.5 3:0.1 4:0.1 5:0.2 6:0.1 1:1.000000"
SECOND = "102 2:0.0 3:0.6 4:0.3 5:0.05 6:0.05 1:1.000000"
MALFORMED = "103 7:1.000000"
LOG = (
    f"1241160900 102 1 |{USER} |{FIRST} |{SECOND}\n"
    f"1241160900 101 0 |{USER} |{MALFORMED} |{FIRST}\n"
    f"1241160900 103 0 |{USER} |{MALFORMED} |{FIRST}\n"
)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain", LOG.encode()),
        ("zipped.gz", gzip.compress(LOG.encode())),
        ("windows.txt", LOG.replace("\n", "\r\n\r\n").encode("utf-8-sig")),
        ("tabs", LOG.replace(" ", "\t").rstrip().encode()),
    ],
    ids=["plain", "gzip", "windows", "tabs"],
)
def test_features_are_the_outer_product_placed_by_index(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    unclicked, clicked, counts = yahoo.sample_visits(tmp_path / name)
    user = [1, 0.1, 0.2, 0.3, 0.15, 0.25]
    assert_allclose(clicked, [np.kron(user, [1, 0, 0.6, 0.3, 0.05, 0.05])])
    assert_allclose(unclicked, [np.kron(user, [1, 0.5, 0.1, 0.1, 0.2, 0.1])])
    assert counts == {
        "clicked visits": 1,
        "unclicked visits": 1,
        "malformed article blocks": 2,
        "visits without the shown article's features": 1,
    }


@given(st.permutations(range(1, 7)))
def test_order_within_a_block_does_not_matter(order):
    block = "9 " + " ".join(f"{i}:{i / 8}" for i in order)
    assert yahoo.parse_block(block) == ("9", tuple(i / 8 for i in range(1, 7)))


@pytest.mark.parametrize(
    "block",
    [
        "",
        FIRST + " 7:1",
        FIRST + " 2:0.3",
        FIRST.replace("2:0.5", "7:0.5"),
        FIRST.replace("0.5", "nan"),
        FIRST.replace("0.5", "0,5"),
    ],
)
def test_malformed_blocks_have_no_features(block):
    assert yahoo.parse_block(block)[1] is None


@pytest.mark.parametrize(
    "line",
    [
        "time article click",
        f"1 101 2 |{USER} |{FIRST}",
        f"1 101 1 |{FIRST}",
        f"1 101 1 |{USER[:20]}",
    ],
)
def test_a_line_that_is_no_visit_is_named(tmp_path, line):
    (tmp_path / "log").write_text(LOG + line)
    with pytest.raises(ValueError, match="line 4: expected"):
        yahoo.sample_visits(tmp_path / "log")


@pytest.mark.parametrize(("name", "end"), [("cut.gz", -20), ("misnamed", None)])
def test_an_unreadable_file_is_refused(tmp_path, name, end):
    (tmp_path / name).write_bytes(gzip.compress(LOG.encode())[:end])
    with pytest.raises(ValueError, match="not a whole log"):
        yahoo.sample_visits(tmp_path / name)


def test_visits_stream_before_the_rest_is_read(tmp_path):
    (tmp_path / "log").write_text(LOG + "not a visit")
    visits = yahoo.read_visits(tmp_path / "log", Counter())
    assert next(visits)[2] is True
    visits.close()


def test_the_sample_is_uniform_and_gives_the_papers_problem(tmp_path):
    lines = [
        f"1 101 {int(i % 10 == 0)} |{USER.replace('2:0.1', f'2:{i}')} |{FIRST}"
        for i in range(2000)
    ]
    (tmp_path / "log").write_text("\n".join(lines))
    unclicked, clicked, _ = yahoo.sample_visits(tmp_path / "log", size=400)
    assert (len(unclicked), len(clicked)) == (400, 200)
    assert unclicked[:, 6].mean() == pytest.approx(1000, abs=100)  # 4 standard errors

    X, means = yahoo.draw_arms(unclicked, clicked, seed=0)
    assert len(np.unique(X, axis=0)) == 200
    assert_array_equal(means, np.where(X[:, 6] % 10 == 0, 0.8, 0.3))
    assert np.sum(means == 0.8) == 5
    with pytest.raises(ValueError, match="the log has 4 and 400"):
        yahoo.draw_arms(unclicked, clicked[:4], seed=0)
