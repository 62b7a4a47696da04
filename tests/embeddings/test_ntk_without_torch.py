import subprocess
import sys

import pytest

from skpure import NTKEmbedding


@pytest.mark.slow
def test_torch_is_not_imported_before_a_fit():
    program = (
        "import sys, skpure;"
        "skpure.NeuralElimination(embedding=skpure.NTKEmbedding());"
        "skpure.MercerEmbedding('ntk').fit([[1, 0], [0, 1]]);"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("missing", ["torch", "skorch"])
def test_a_missing_package_gets_the_install_command(missing, monkeypatch):
    for name in [n for n in sys.modules if n.startswith("skpure.embeddings._torch")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, missing, None)
    with pytest.raises(ImportError, match="pip install torch skorch"):
        NTKEmbedding().fit([[0.0], [1.0]])
