import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from skpure import MercerEmbedding, NTKEmbedding
from skpure.embeddings import _factors
from skpure.embeddings._kernels import ntk_matrices
from skpure.exceptions import TruncationWarning

torch = pytest.importorskip("torch")
pytest.importorskip("skorch")
nn = torch.nn

X = np.random.default_rng(0).standard_normal((12, 16))
MEANS, COUNTS = np.sin(X[:, 0]), np.arange(1, 13)


def gram(embedding, X):
    Z = embedding.fit_transform(X)
    return Z @ Z.T


def stacked_gram(network, rows, width=128):
    """The definition: one full gradient a row, through torch.func."""
    network = copy.deepcopy(network).double().eval()
    weights = {k: w.detach() for k, w in network.named_parameters() if w.requires_grad}

    def output(weights, row):
        return torch.func.functional_call(network, weights, row[None]).sum()

    parts = [torch.func.grad(output)(weights, row) for row in torch.tensor(rows)]
    G = torch.stack([torch.cat([g.ravel() for g in part.values()]) for part in parts])
    return (G @ G.T).detach().numpy() / width


class Custom(nn.Module):
    def __init__(self, forward, **layers):
        super().__init__()
        self.layers, self.function = nn.ModuleDict(layers), forward

    def forward(self, x):
        return self.function(self.layers, x)


def convolutional():
    return nn.Sequential(
        nn.Unflatten(1, (1, 4, 4)),
        nn.Conv2d(1, 3, 2),
        nn.BatchNorm2d(3),
        nn.ReLU(),
        nn.Flatten(),
        nn.Dropout(),
        nn.LazyLinear(1),
    )


def two_layers(forward, n_inputs=16):
    return Custom(forward, a=nn.Linear(n_inputs, 16), b=nn.Linear(16, 1))


def tied():
    net = nn.Sequential(
        nn.Linear(16, 16), nn.Tanh(), nn.Linear(16, 16), nn.Linear(16, 1)
    )
    net[2].weight = net[0].weight
    return net


def partly_frozen():
    net = nn.Sequential(nn.Linear(16, 8), nn.Tanh(), nn.Linear(8, 1))
    net[0].weight.requires_grad = False
    return net


MODULES = {
    "convolutional": convolutional,
    "tied": tied,
    "partly frozen": partly_frozen,
    "in place": lambda: two_layers(lambda m, x: m.b(m.a(x).relu_()).squeeze(1)),
    "called twice": lambda: two_layers(lambda m, x: m.b(m.a(m.a(x).tanh()))),
    "unused layer": lambda: two_layers(lambda m, x: m.b(x)),
    "weight reused": lambda: two_layers(lambda m, x: m.b(m.a(x).tanh() @ m.a.weight)),
    "rows interact": lambda: two_layers(
        lambda m, x: m.b(m.a(x) * m.a.bias + x.mean(0))
    ),
    "branches": lambda: two_layers(lambda m, x: m.b(m.a(x)) * m.b.bias.item()),
    "sequence": lambda: two_layers(
        lambda m, x: m.b(m.a(x.unflatten(1, (4, 4))).tanh().mean(1)), n_inputs=4
    ),
    "recurrent": lambda: Custom(
        lambda m, x: m.b(m.a(x.unflatten(1, (4, 4)))[0][:, -1]),
        a=nn.GRU(4, 5, batch_first=True),
        b=nn.Linear(5, 1),
    ),
    "attention": lambda: nn.Sequential(
        nn.Unflatten(1, (4, 4)),
        nn.TransformerEncoderLayer(4, 2, 8, batch_first=True),
        nn.Flatten(),
        nn.Linear(16, 1),
    ),
}


@parametrize_with_checks([NTKEmbedding(width=8, max_epochs=2)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("init", ["default", "symmetric"])
def test_gram_matrix_is_that_of_stacked_gradients_after_training(init):
    embedding = NTKEmbedding(width=16, init=init, epsilon_bar=0, max_epochs=20)
    embedding.set_params(random_state=0).fit_rewards(X, MEANS, COUNTS)
    model, Z = embedding._model, embedding.transform(X)
    expected = stacked_gram(model.network(X), model.to_inputs(X), width=16)
    assert_allclose(Z @ Z.T, expected, atol=1e-10)


@pytest.mark.parametrize("name", MODULES)
def test_gram_matrix_of_any_module(name):
    embedding = NTKEmbedding(MODULES[name], epsilon_bar=0, random_state=0)
    found = gram(embedding, X)
    assert_allclose(found, stacked_gram(embedding._model.network(X), X), atol=1e-10)


def test_a_module_that_fixes_its_own_precision():
    module = two_layers(lambda m, x: m.b(m.a(x.float()).tanh()))
    found = gram(NTKEmbedding(module, epsilon_bar=0), X)
    module.function = lambda m, x: m.b(m.a(x).tanh())
    assert_allclose(found, stacked_gram(module, X), atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_a_module_in_half_precision_is_trained_in_single(dtype):
    half = two_layers(lambda m, x: m.b(m.a(x).tanh())).to(dtype)
    found, expected = (
        NTKEmbedding(module, max_epochs=5).fit_rewards(X, MEANS, COUNTS)
        for module in (half, copy.deepcopy(half).float())
    )
    assert_array_equal(found.predict_rewards(X), expected.predict_rewards(X))
    assert_allclose(found.transform(X), expected.transform(X))
    assert next(half.parameters()).dtype == dtype


def test_a_module_that_insists_on_bfloat16():
    module = two_layers(lambda m, x: m.b(m.a(x.bfloat16()).tanh())).bfloat16()
    found = gram(NTKEmbedding(module, epsilon_bar=0), X)
    module.function = lambda m, x: m.b(m.a(x).tanh())
    assert_allclose(found, stacked_gram(module, X), atol=0.02 * found.max())


def test_no_recurrent_layer_is_differentiated_under_cudnn():
    class Recurrent(nn.Module):
        def __init__(self):
            super().__init__()
            self.first, self.gru = nn.Linear(16, 4), nn.GRU(2, 1, batch_first=True)

        def forward(self, x):
            states = self.gru(self.first(x).reshape(-1, 2, 2))[0]
            if states.requires_grad:
                states.register_hook(lambda _, on=cudnn.enabled: was_on.append(on))
            return states[:, -1]

    cudnn, was_on = torch.backends.cudnn, []
    NTKEmbedding(Recurrent).fit(X)
    assert was_on
    assert not any(was_on)
    assert cudnn.enabled


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="an older torch")
def test_a_users_precision_for_convolutions_is_left_alone():
    conv = torch.backends.cudnn.conv
    before, conv.fp32_precision = conv.fp32_precision, "ieee"
    try:
        assert len(NTKEmbedding(width=4).fit_transform(X)) == len(X)
        assert conv.fp32_precision == "ieee"
    finally:
        conv.fp32_precision = before


def test_linear_layers_are_never_stacked():
    from skpure.embeddings._torch._gradients import Gradients

    network = nn.Sequential(nn.Linear(16, 500), nn.ReLU(True), nn.Linear(500, 1))
    assert Gradients(network, X[:3]).size < 1100


def test_wide_networks_approach_their_limits():
    rows = X[:8, :5] / np.linalg.norm(X[:8, :5], axis=1, keepdims=True)

    def error(found, limit):
        return np.linalg.norm(found - limit) / np.linalg.norm(limit)

    def symmetric(width):
        embedding = NTKEmbedding(width=width, init="symmetric", epsilon_bar=0)
        return gram(embedding.set_params(random_state=0), rows)

    # Assumption 2 gives the last layer a variance of 2/m, which leads to H̃.
    tilde = ntk_matrices(rows, rows)[1]
    assert error(symmetric(2048), tilde) < 0.1 < error(symmetric(16), tilde)

    def unit_last_layer(m=2048):
        layers = [nn.Linear(*s, bias=False) for s in [(5, m), (m, m), (m, 1)]]
        for layer, variance in zip(layers, [2 / m, 2 / m, 1 / m], strict=True):
            nn.init.normal_(layer.weight, std=variance**0.5)
        return nn.Sequential(layers[0], nn.ReLU(), layers[1], nn.ReLU(), layers[2])

    # The factor √m of equation 2 cancels the division by the width.
    embedding = NTKEmbedding(unit_last_layer, width=1, epsilon_bar=0, random_state=0)
    assert error(gram(embedding, rows), gram(MercerEmbedding("ntk"), rows)) < 0.1


def test_the_symmetric_network_starts_at_zero():
    embedding = NTKEmbedding(init="symmetric", random_state=0).fit(X)
    assert_allclose(embedding.predict_rewards(X), 0, atol=1e-5)


def test_training_a_linear_module_is_ridge_regression_towards_its_start():
    module = nn.Linear(16, 1, bias=False).double()
    start = module.weight.detach().numpy()[0].copy()
    embedding = NTKEmbedding(
        module, width=4, alpha=5.0, optimizer="sgd", max_epochs=900
    )
    embedding.fit_rewards(X, MEANS, COUNTS)

    rows, rewards = X.repeat(COUNTS, axis=0), MEANS.repeat(COUNTS)
    targets = (rewards - rewards.mean()) / rewards.std()
    move = np.linalg.solve(
        rows.T @ rows + 4 * 5.0 * np.eye(16), rows.T @ (targets - rows @ start)
    )
    expected = rewards.mean() + rewards.std() * X @ (start + move)
    assert_allclose(embedding.predict_rewards(X), expected, atol=1e-5)
    assert_array_equal(module.weight.detach()[0], start)


def test_retraining_starts_from_the_initial_weights_and_skips_unpulled_arms():
    embedding = NTKEmbedding(width=16, max_epochs=10)
    counts = np.r_[0, COUNTS[1:]]
    first = embedding.fit_rewards(X, MEANS, counts).predict_rewards(X)
    embedding.fit_rewards(X, -MEANS, COUNTS)
    embedding.fit_rewards(X, np.r_[np.nan, MEANS[1:]], counts)
    assert_array_equal(embedding.predict_rewards(X), first)
    embedding.fit_rewards(X, np.full(12, 0.1), COUNTS)
    assert_array_equal(embedding.predict_rewards(X), 0.1)


@given(st.floats(1e-3, 3.0))
@settings(max_examples=10)
def test_epsilon_bar_keeps_the_fewest_components_that_leave_so_small_a_tail(bar):
    full = NTKEmbedding(width=16, epsilon_bar=0, random_state=0)
    Z, values = full.fit_transform(X), full.singular_values_
    cut = NTKEmbedding(width=16, epsilon_bar=bar, random_state=0).fit(X)
    d = cut.n_components_
    assert values[d:].sum() <= bar
    assert d == 1 or values[d - 1 :].sum() > bar
    assert cut.residual_ == pytest.approx(np.linalg.norm(Z[:, d:], axis=1).max())


@pytest.mark.parametrize("init", ["default", "symmetric"])
def test_units_offsets_and_containers_change_nothing(init):
    embedding = NTKEmbedding(width=16, init=init, epsilon_bar=0, random_state=0)
    expected = gram(embedding, X)
    rescaled = (X + 300) * np.logspace(-8, 8, 16)
    for rows in rescaled, sparse.csr_array(X), pd.DataFrame(X).add_prefix("x"):
        assert_allclose(gram(embedding, rows), expected, atol=1e-9)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_a_narrow_column_is_stretched_unless_it_holds_jitter(container):
    rng = np.random.default_rng(0)
    wide, levels = np.repeat([0, 1], 50), np.tile([0, 1, 2, 3], 25) / 3
    jitter = np.r_[rng.random(10), np.zeros(90)]
    rows = np.c_[wide, 1e-5 * np.c_[levels, rng.random(100), jitter]]
    inputs = NTKEmbedding(width=4).fit(container(rows))._model.to_inputs(rows)
    ranges = np.ptp(inputs, axis=0)
    assert_allclose(ranges / ranges[0], [1, 1, 1, 0], atol=1e-4)


@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("unit", "offset"), [(1, 0), (-1e-3, 7)])
def test_a_dilution_series_is_spaced_evenly(container, unit, offset):
    rng = np.random.default_rng(0)
    clusters = (np.arange(21) > 15) + 1e-5 * rng.random(21)
    rows = np.c_[unit * 2.0 ** np.arange(21) + offset, clusters, np.eye(21)]
    to_inputs = NTKEmbedding(width=4).fit(container(rows))._model.to_inputs
    inputs = to_inputs(container(rows))
    steps = np.diff(inputs[:, 0])
    assert_allclose(steps, steps[0], rtol=1e-4)
    assert np.corrcoef(inputs[:, 1], clusters)[0, 1] == pytest.approx(1)
    assert np.isfinite(to_inputs(-rows)).all()


@pytest.mark.parametrize("rows", [np.ones((1, 3)), np.zeros((4, 2)), np.eye(3) > 0])
@pytest.mark.parametrize("init", ["default", "symmetric"])
def test_degenerate_rows(rows, init):
    embedding = NTKEmbedding(width=16, init=init, epsilon_bar=0, random_state=0)
    Z = embedding.fit_transform(rows)
    assert Z.shape == (len(rows), len(np.unique(rows, axis=0)))
    assert_allclose(embedding.transform(rows), Z, atol=1e-10)


@pytest.mark.parametrize("module", [None, convolutional])
def test_large_pools_report_what_they_lose(module, monkeypatch):
    rows = np.random.default_rng(1).standard_normal((300, 16))
    embedding = NTKEmbedding(module, width=16, random_state=0)
    exact = gram(copy.deepcopy(embedding).set_params(epsilon_bar=0), rows)
    monkeypatch.setattr(_factors, "AUTO_EXACT_RANK", 50)
    monkeypatch.setattr(_factors, "AUTO_RANKS", (10, 20))
    monkeypatch.setattr("skpure.embeddings._torch._tangent._ROW_ENTRIES", 5000)
    monkeypatch.setattr("skpure.embeddings._torch._tangent._COLUMN_ENTRIES", 3000)
    with pytest.warns(TruncationWarning):
        Z = embedding.fit_transform(sparse.csr_array(rows))
    lost = exact - Z @ Z.T
    assert Z.shape[1] <= 20
    assert np.linalg.eigvalsh(lost)[0] > -1e-9
    assert embedding.residual_ == pytest.approx(lost.diagonal().max() ** 0.5)
    assert_allclose(embedding.transform(rows), Z, atol=1e-9)


@pytest.mark.parametrize("module", [None, convolutional])
def test_a_seed_fixes_the_fit_and_global_state_is_left_alone(module):
    def fitted(seed):
        embedding = NTKEmbedding(module, width=16, max_epochs=5, random_state=seed)
        return embedding.fit_rewards(X, MEANS, COUNTS).predict_rewards(X)

    before = torch.get_rng_state(), np.random.get_state()[1].copy()  # noqa: NPY002
    first, unseeded = fitted(0), fitted(None)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert_array_equal(np.random.get_state()[1], before[1])  # noqa: NPY002
    torch.rand(1)
    with torch.no_grad():
        assert_array_equal(fitted(0), first)
    assert not np.allclose(unseeded, first)


def test_a_pickle_holds_no_tensor_and_works_without_its_gpu():
    embedding = NTKEmbedding(width=16, max_epochs=5).fit_rewards(X, MEANS, COUNTS)
    expected = embedding.transform(X)
    embedding.device = embedding._model.recipe.device = "cuda:99"
    stored = pickle.dumps(embedding)
    assert b"torch.storage" not in stored
    assert_allclose(pickle.loads(stored).transform(X), expected, atol=1e-8)


@pytest.mark.parametrize(("optimizer", "lr"), [("sgd", 1e3), (torch.optim.Adam, 1e3)])
def test_divergence_is_an_error_that_keeps_the_earlier_fit(optimizer, lr):
    embedding = NTKEmbedding(optimizer=optimizer, lr=lr, max_epochs=20, random_state=0)
    before = embedding.fit(X).predict_rewards(X)
    with pytest.raises(FloatingPointError, match=r"diverged.*smaller lr"):
        embedding.fit_rewards(X, MEANS, COUNTS)
    assert_array_equal(embedding.predict_rewards(X), before)


def test_ctrl_c_stops_training():
    class Interrupted(torch.optim.SGD):
        def step(self, closure=None):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        NTKEmbedding(optimizer=Interrupted).fit_rewards(X, MEANS, COUNTS)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"device": "cuda:99"}, "CUDA GPUs"),
        ({"device": "gpu"}, "device must be"),
        ({"width": 0}, "width"),
        ({"width": 20_000}, "the limit is"),
        ({"depth": 1}, "depth"),
        ({"dropout": 1}, "dropout"),
        ({"epsilon_bar": -1}, "epsilon_bar"),
        ({"alpha": np.nan}, "alpha"),
        ({"lr": 0}, "lr"),
        ({"max_epochs": 0}, "max_epochs"),
        ({"optimizer": "newton"}, "optimizer must be"),
        ({"init": "xavier"}, "init must be"),
        ({"init": "symmetric", "width": 7}, "even width"),
        ({"init": "symmetric", "module": tied}, "drop module"),
        ({"module": "resnet"}, "module must be"),
        ({"module": nn.ReLU}, "no trainable"),
        ({"module": lambda: nn.Linear(16, 2)}, "one number a row"),
        ({"module": lambda: nn.Conv2d(1, 1, 2)}, "Unflatten"),
        ({"module": lambda: two_layers(lambda m, x: m.b(x) / 0)}, "NaN or infinite"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises((TypeError, ValueError), match=message):
        NTKEmbedding(**params).fit(X)


@pytest.mark.parametrize(
    ("means", "counts", "message"),
    [
        (MEANS[1:], COUNTS, "one entry for each"),
        (MEANS, 0 * COUNTS, "not all zero"),
        (MEANS, COUNTS - 2, "not negative"),
        (MEANS * np.nan, COUNTS, r"means\[0\] is nan"),
    ],
)
def test_bad_rewards_are_named(means, counts, message):
    with pytest.raises(ValueError, match=message):
        NTKEmbedding().fit_rewards(X, means, counts)


def test_cuda_without_a_gpu_is_refused_and_auto_takes_the_cpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(ValueError, match="finds 0 CUDA GPUs"):
        NTKEmbedding(device="cuda").fit(X)
    network = NTKEmbedding().fit(X)._model.network(X)
    assert next(network.parameters()).device.type == "cpu"


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("module", [None, tied, MODULES["recurrent"]])
def test_the_gpu_agrees_with_the_cpu(module):
    params = {"dropout": 0, "epsilon_bar": 0, "max_epochs": 10, "random_state": 0}
    cpu, gpu = (NTKEmbedding(module, device=d, **params) for d in ("cpu", "auto"))
    before = torch.cuda.get_rng_state()
    assert_allclose(gram(gpu, X), gram(cpu, X), atol=1e-9)
    assert next(gpu._model.network(X).parameters()).is_cuda
    assert_allclose(
        gpu.fit_rewards(X, MEANS, COUNTS).predict_rewards(X),
        cpu.fit_rewards(X, MEANS, COUNTS).predict_rewards(X),
        atol=0.01,
    )
    assert torch.equal(torch.cuda.get_rng_state(), before)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_module_on_the_gpu_loads_without_one(monkeypatch):
    embedding = NTKEmbedding(tied().cuda(), device="cuda").fit(X)
    stored, expected = pickle.dumps(embedding), embedding.transform(X)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert_allclose(pickle.loads(stored).transform(X), expected, atol=1e-8)


@pytest.mark.parametrize(
    "options", [{}, {"init": "symmetric"}, {"module": lambda: nn.Linear(16, 1)}]
)
def test_the_seed_fixes_the_weights_whatever_the_default_device(options):
    def features():
        embedding = NTKEmbedding(max_epochs=3, device="cpu", random_state=0, **options)
        return embedding.fit_rewards(X, MEANS, COUNTS).transform(X)

    expected = features()
    with torch.device("meta"):  # any machine has this one
        assert_array_equal(features(), expected)
