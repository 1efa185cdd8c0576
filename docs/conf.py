"""Builds the manual as a site. development.md has the command.

The pages are plain Markdown. What only the site can show is added here, as they are read.
"""

import re
import sys
from pathlib import Path

from sphinx.application import Sphinx

DOCS = Path(__file__).parent
sys.path.insert(0, str(DOCS))

from python_reference import reference  # noqa: E402

project = html_title = "hullcast"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
highlight_language = "python"

# Every link must resolve, but for the types of other packages, whose manuals are on other hosts,
# and for a type variable.
nitpicky = True
nitpick_ignore_regex = [("py:.*", r"(?!hullcast\.).*"), ("py:class", r".*\.JobT")]

add_module_names = False
default_role = "literal"
maximum_signature_line_length = 88
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

# This theme has no web fonts, and all of its scripts are its own files.
html_theme = "furo"
html_copy_source = html_show_copyright = False


def front_page() -> str:
    """The README, whose table of pages also gives the site's menu."""
    readme = (DOCS.parent / "README.md").read_text(encoding="utf-8")
    pages = re.findall(r"\]\(docs/([\w-]+)\.md\)", readme.partition("\n## Manual\n")[2])
    text = re.sub(r"\]\((?!https?:|#)", "](../", readme).replace("](../docs/", "](")
    return "\n".join([text, "```{toctree}", ":hidden:", *pages, "```"])


def complete_page(app: Sphinx, name: str, source: list[str]) -> None:
    source[0] = source[0].replace("](../README.md", "](index.md")
    if name == "index":
        source[0] = front_page()
    elif name == "python-reference":
        source[0] += reference()


def setup(app: Sphinx) -> None:
    app.connect("source-read", complete_page)
