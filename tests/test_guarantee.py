import math

from skpure import Guarantee


def test_the_words_never_round_epsilon_down():
    words = str(Guarantee("certified", 0.12301, 0.05, met=False))
    assert "within 0.124 " in words
    assert "not been reached" in words


def test_only_a_certificate_begins_with_certified():
    assert str(Guarantee("estimated", 1, 0.1, True)).startswith(
        "Estimated, not certified"
    )
    assert (
        str(Guarantee("none", math.inf, 0.1, False, (), "Why.")) == "No guarantee. Why."
    )
