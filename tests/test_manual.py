"""Runs each page's `python` and `sh` blocks in order, in an empty folder.

To renew a page's output and pictures: pytest tests/test_manual.py -s -k PAGE --basetemp FOLDER
"""

import inspect
import re
import shlex
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
from markdown_it import MarkdownIt

import evokern
from evokern._cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs" / "tutorials").glob("*.md"))]

# evokern is installed already, and `make test` would never end.
SHELL = f"""
evokern() {{ {shlex.quote(sys.executable)} -m evokern "$@"; }}
pip() {{ test "$1" = install; }}
make() {{ command make --dry-run -C {shlex.quote(str(ROOT))} "$@"; }}
"""


def run_shell(script):
    """Plain evokern commands run in this process, which spares each of them seconds of imports."""
    lines = [line for line in script.replace("\\\n", "").splitlines() if line.strip() and not line.startswith("#")]
    unquoted = (re.sub(r"""'[^']*'|"[^"]*"|\s#.*""", "", line) for line in lines)
    if all(re.fullmatch(r"evokern\b[^|&;<>()$`*]*", line) for line in unquoted):
        for line in lines:
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
    else:
        subprocess.run(["bash", "-e", "-o", "pipefail", "-c", SHELL + script], check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_block_of_a_page_runs(page, tmp_path, monkeypatch):
    blocks = [token for token in MarkdownIt().parse(page.read_text(encoding="utf-8")) if token.type == "fence"]
    assert {block.info for block in blocks} <= {"python", "sh", "text"}, "a block of another kind would not be run"
    assert any(block.info != "text" for block in blocks)
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for block in blocks:
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)  # errors cite the page's line
        elif block.info == "sh":
            run_shell(block.content)
    plt.close("all")


@pytest.mark.parametrize("script", ["evokern inspect absent.csv", "evokern inspect absent.csv | cat", "make absent"])
def test_a_command_that_fails_is_noticed(script):
    with pytest.raises((AssertionError, subprocess.CalledProcessError)):
        run_shell(script)


def documented():
    """Each public callable, with the text that a reader of the reference finds for it."""
    for module in (evokern, evokern.kernels, evokern.plots, evokern.search):
        for name in module.__all__:
            found = getattr(module, name)
            cited = re.findall(r"those\s+of `(\w+)`", found.__doc__)  # as in "The settings are those of `Other`"
            yield name, found, " ".join(each.__doc__ for each in (module, found, *map(vars(module).get, cited)))
            if inspect.isclass(found) and module is evokern:
                for method, function in inspect.getmembers(found, inspect.isfunction):
                    if not method.startswith("_") and function.__module__.startswith("evokern"):
                        yield f"{name}.{method}", function, function.__doc__ or ""


def test_the_reference_explains_every_argument():
    unexplained = [
        f"{name}({argument})"
        for name, found, text in documented()
        for argument in inspect.signature(found).parameters
        if argument not in ("self", "X") and argument[0] != "_" and not re.search(rf"\b{argument}\b", text)
    ]
    assert not unexplained
