"""Sphinx settings for the manual."""

import skpure

project = "skpure"
author = copyright = "the skpure developers"
release = skpure.__version__

extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build", "_templates", "results/*"]
templates_path = ["_templates"]
default_role = "literal"
html_theme = "furo"
html_title = "skpure"

autodoc_typehints = "none"
numpydoc_show_class_members = False

sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "auto_examples",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "within_subsection_order": "FileNameSortKey",
}
