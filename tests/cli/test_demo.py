import re

import pytest


@pytest.mark.slow
def test_the_demo_shows_what_an_embedding_and_a_search_each_save(lab):
    rows = re.findall(r"^  (\w+) +([\d,]+)  (\w+) +(\w+)", lab("demo").stdout, re.M)
    clusters, digits = (
        {name: int(pulls.replace(",", "")) for name, pulls, *_ in part}
        for part in (rows[:4], rows[4:])
    )
    assert 100 * clusters["AdaptiveElimination"] < clusters["ActionElimination"]
    assert 5 * digits["BayesianIdentifier"] < digits["ActionElimination"]
    assert [row[2] for row in rows] == ["right"] * 8
    assert [row[3] for row in rows] == ["estimated", "proved"] * 4
