"""More arms leave the earlier ones' features, and so the meaning of C, as they were."""

import itertools
import shutil

import numpy as np
import pandas as pd
import pytest
from campaign.cases import finish
from campaign.make_version_2 import FOLDER
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_approximation import RBFSampler
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import skpure
from skpure import BayesianIdentifier, Campaign, CertifiedIdentifier, MercerEmbedding
from skpure._rows import dense
from skpure.oracles import GaussianOracle
from skpure.preprocessing import ArmEncoder

NUMBERS = (
    np.random.default_rng(0).normal(size=(12, 3)) * np.repeat([1, 9], [8, 4])[:, None]
)
TABLE = pd.DataFrame({"dose": NUMBERS[:, 0], "base": list("xyzxyzxyaxby")})
WORDS = ["say", "it", "now", "twice", "then", "stop", "shout", "loudly"]
PROMPTS = [" ".join(words) for words in itertools.combinations(WORDS[:6], 3)][:8]
PROMPTS += ["shout it loudly", "say it it", "stop now loudly", "then shout it"]
MIXED = make_column_transformer(
    (StandardScaler(), ["dose"]), (OneHotEncoder(), ["base"])
)
# The arms, the steps before the identifier, and its embedding.
WAYS = {
    "numbers": (NUMBERS, [], None),
    "encoder": (TABLE, [], None),
    "text": (PROMPTS, [], None),
    "objects": ([{"sizes": (n, 4), "rate": n**2} for n in range(12)], [], None),
    "dates": (TABLE.assign(made=pd.date_range("2020", periods=12)), [], None),
    "scaler": (NUMBERS, [StandardScaler()], None),
    "one-hot": (TABLE[["base"]], [OneHotEncoder()], None),
    "columns": (TABLE, [MIXED], None),
    "union": (NUMBERS, [make_union(StandardScaler(), MercerEmbedding())], None),
    "tf-idf": (PROMPTS, [TfidfVectorizer()], None),
    "unseeded": (NUMBERS, [RBFSampler(n_components=5), PCA(3)], None),
    "truncating step": (NUMBERS, [skpure.SVDEmbedding(2)], None),
    "kernel step": (TABLE, [ArmEncoder(), MercerEmbedding()], None),
    "inner kernel": (NUMBERS, [StandardScaler()], MercerEmbedding()),
    "encoder and kernel": (TABLE, [ArmEncoder()], MercerEmbedding()),
    "inner code": (NUMBERS, [], make_pipeline(StandardScaler(), MercerEmbedding())),
}


def features(campaign):
    return dense(campaign.identifier._run.method.features().values)


@pytest.mark.slow
@pytest.mark.parametrize("method", [CertifiedIdentifier, skpure.AdaptiveElimination])
@pytest.mark.parametrize("way", WAYS)
def test_the_earlier_arms_lie_as_they_did(path, way, method):
    X, steps, embedding = WAYS[way]
    finder = method(C=50, noise=1, embedding=embedding)
    campaign = Campaign.create(path, make_pipeline(*steps, finder), X[:8])
    code = embedding if way == "inner code" else None
    given = {"transformer": make_pipeline(*steps) if steps else code}
    for n in (8, 10):
        before = features(campaign)
        if way == "objects" and method is not CertifiedIdentifier:
            given["earlier"] = X[:n]
        if way == "tf-idf":
            given["earlier"] = X[:n]
        campaign.add_arms(X[n : n + 2], **given)
        after = features(campaign := Campaign.open(path))
        assert_allclose(pdist(after[:n]), pdist(before), atol=1e-6)
    if way != "one-hot":
        assert pdist(after).min() > 1e-3


@pytest.mark.parametrize("is_inner", [False, True])
def test_arms_far_from_the_first_ones_get_their_whole_kernel(path, is_inner):
    finder = CertifiedIdentifier(C=5, noise=1)
    steps = (
        [finder.set_params(embedding=MercerEmbedding())]
        if is_inner
        else [MercerEmbedding(), finder]
    )
    campaign = Campaign.create(path, make_pipeline(*steps), NUMBERS[:8])
    campaign.add_arms(NUMBERS[8:], transformer=None if is_inner else MercerEmbedding())
    gamma, Z = MercerEmbedding().fit(NUMBERS[:8]).gamma_, features(campaign)
    assert_allclose(Z @ Z.T, rbf_kernel(NUMBERS, gamma=gamma), atol=1e-8)


def test_another_transformer_or_other_earlier_arms_are_refused(path):
    estimator = make_pipeline(StandardScaler(), BayesianIdentifier())
    campaign = Campaign.create(path, estimator, NUMBERS[:8])
    before = path.read_bytes()
    for wrong in ({"transformer": PCA(2)}, {"earlier": NUMBERS[:8][::-1]}):
        with pytest.raises(ValueError, match="would not keep their features"):
            campaign.add_arms(NUMBERS[8:], **{"transformer": StandardScaler()} | wrong)
    assert path.read_bytes() == before


@pytest.mark.parametrize("method", [BayesianIdentifier, skpure.RAGE])
def test_a_row_of_the_table_does_not_replace_other_features(path, method):
    campaign = Campaign.create(path, method(), NUMBERS[:8], table=TABLE[:8])
    with pytest.raises(ValueError, match="must be supplied"):
        campaign.add_arms(TABLE[8:])
    assert campaign.add_arms(NUMBERS[8:], table=TABLE[8:]).tolist() == [8, 9, 10, 11]


def test_stored_text_features_stay(path):
    campaign = Campaign.open(shutil.copy(FOLDER / "bayesian-texts.db", path))
    before = features(campaign)
    encoded = campaign.identifier.encoder_.transform(campaign.arm_table())
    assert_allclose(dense(encoded), before)
    campaign.add_arms(
        pd.DataFrame({"prompt": ["Answer in French."], "smiles": ["CCl"]})
    )
    after = features(campaign)
    assert_allclose(
        after[:4], np.pad(before, [(0, 0), (0, len(after.T) - len(before.T))])
    )
    assert after[4, len(before.T) :].any()


@pytest.mark.slow
@pytest.mark.parametrize(
    "new", [{"ligand": "d", "heat": 20}, {"ligand": "a", "heat": 90}]
)
def test_a_new_level_is_tried_however_many_arms_it_brings(path, new):
    lots = [f"lot {n}x" for n in range(400)]
    old = pd.DataFrame(
        itertools.product("ab", [20], lots), columns=["ligand", "heat", "lot"]
    )
    finder = BayesianIdentifier(epsilon=5, trust_features=True, random_state=0)
    campaign = Campaign.create(path, finder, old)
    campaign.observe([0, 400] * 20, np.tile([60, 20], 20) + np.sin(range(40)))
    campaign.add_arms(pd.DataFrame(new | {"lot": lots}))
    newcomers = campaign.identifier._run.notes.newcomers
    assert len(newcomers) == 5
    assert min(newcomers) >= 800
    assert not campaign.identifier.done_


def certify_after_adding(path, seed, has_kernel):
    """Whether the answer is certified, and whether it is wrong.

    C only just holds for the first arms' scale. The later doses are so large that it
    would be far too small for a scale, or a kernel's width, that was learnt from all.
    """
    rng, old = np.random.default_rng(seed), pd.DataFrame({"dose": range(10, 60, 5)})
    old = old.merge(pd.DataFrame({"base": list("xy")}), how="cross")
    new = pd.DataFrame({"dose": range(150, 270, 10), "base": list("xy") * 6})
    Z = ArmEncoder().fit(old).transform(pd.concat([old, new]))
    if has_kernel:
        gamma = MercerEmbedding().fit(Z[: len(old)]).gamma_
        Z = MercerEmbedding(gamma=gamma).fit_transform(Z)
    weights = rng.normal(size=Z.shape[1])
    means = Z @ weights * 2.49 / np.linalg.norm(weights)
    finder = CertifiedIdentifier(epsilon=0.25, noise=0.3, C=2.5, random_state=seed)
    finder.set_params(embedding=MercerEmbedding() if has_kernel else None)
    campaign = Campaign.create(path, make_pipeline(ArmEncoder(), finder), old)
    oracle = GaussianOracle(means, 0.3, random_state=seed)
    campaign.tell(first := campaign.ask(), oracle(first))
    campaign.add_arms(new)
    found = finish(campaign, oracle)
    is_certified = found.guarantee_.kind == "certified" and found.guarantee_.met
    return is_certified, means[found.best_arm_] < means.max() - 0.25


@pytest.mark.slow
@pytest.mark.parametrize("has_kernel", [False, True])
def test_certificates_with_c_hold_after_arms_are_added(tmp_path, has_kernel):
    runs = [
        certify_after_adding(tmp_path / f"{s}.db", s, has_kernel) for s in range(12)
    ]
    n_certified, n_wrong = np.sum(runs, axis=0)
    assert n_certified == 12
    assert n_wrong <= 1
