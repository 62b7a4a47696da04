"""Run every snippet of the README and the manual, a page at a time."""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "doc").glob("*.rst"))]
PAGES += sorted((ROOT / "doc" / "methods").glob("*.rst"))
SNIPPET = re.compile(
    r"^```(?P<fence>python|bash)\n(?P<fenced>(?s:.*?))^```"
    r"|^(?P<indent> *)\.\. code-block:: (?P<directive>python|bash)\n"
    r"(?P<indented>(?:(?P=indent) +.*\n|\n)+)"
    r"|(?P<doctest>^ *>>> .*\n(?:.*\S.*\n)*)",
    re.MULTILINE,
)


def snippets(page):
    for match in SNIPPET.finditer(page.read_text(encoding="utf-8")):
        code = match["doctest"] or match["fenced"] or match["indented"]
        code = textwrap.dedent(code)
        yield (
            "doctest" if ">>> " in code else match["fence"] or match["directive"],
            code,
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [p for p in PAGES if any(snippets(p))], ids=lambda p: p.name
)
def test_snippets_run(page, tmp_path, monkeypatch):
    if page.name == "neural.rst" and not find_spec("skorch"):
        pytest.skip("needs the neural extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    namespace = {"__name__": "__main__"}
    runner = doctest.DocTestRunner(
        optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
    )
    for language, code in snippets(page):
        if language == "doctest":
            test = doctest.DocTestParser().get_doctest(
                code, namespace, page.name, None, 0
            )
            assert not runner.run(test, clear_globs=False).failed
            namespace = test.globs
        elif language == "python":
            exec(compile(code, page.name, "exec"), namespace)
        elif "pip install" not in code:  # .ci/run runs the two set-up commands
            subprocess.run(["bash", "-euc", code], check=True)


def test_the_readme_links_to_files_that_exist():
    links = re.findall(r"\]\((.+?)\)", PAGES[0].read_text(encoding="utf-8"))
    assert links
    assert [link for link in links if not (ROOT / link).exists()] == []


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.stem.startswith("certified")], ids=lambda p: p.name
)
def test_a_proof_cites_code_that_exists(page):
    files = list((ROOT / "skpure").rglob("*.py"))
    text = " ".join(f"{p.as_posix()} {p.read_text(encoding='utf-8')}" for p in files)
    cited = re.findall(r"``([\w./]+)``", page.read_text(encoding="utf-8"))
    words = {word for name in cited for word in re.findall(r"\w+", name)}
    assert words
    assert words - set(re.findall(r"\w+", text)) == set()
