"""What MkDocs needs beyond `mkdocs.yml`: the pages outside docs/, the reference, and docstrings that are computed."""

import contextlib
import inspect
import io
from pathlib import Path

import griffe
import typer
from mkdocs.structure.files import File, Files

import evokern
from evokern._cli import main
from evokern._cli.commands import app

ROOT = Path(__file__).parents[1]
SOURCES = ["*.md", "LICENSE", "docs/**/*.md", "docs/*.css", "docs/images/*", "examples/*.py", "benchmarks/results/*.md"]


def on_files(files, config):
    theme = [file for file in files if file.src_dir != config.docs_dir]
    paths = (path.relative_to(ROOT).as_posix() for pattern in SOURCES for path in sorted(ROOT.glob(pattern)))
    written = [File(path, str(ROOT), config.site_dir, config.use_directory_urls) for path in paths]
    made = [File.generated(config, f"docs/reference/{name}.md", content=text) for name, text in _reference().items()]
    return Files([*theme, *written, *made])


def _reference():
    functions = [name for name in evokern.__all__ if name.islower()]
    pages = {
        "flags": _flags(),
        "regressor": _page("The evolved regressor", ["EvolvedKernelRegressor"], inherited=True),
        "classifier": _page("The evolved classifier", ["EvolvedKernelClassifier"], inherited=True),
        "networks": _page("Kernel networks", ["KernelNetworkRegressor", "KernelNetworkClassifier"], inherited=True),
        "functions": _page("Functions", functions),
    }
    for name in ("kernels", "plots", "search"):
        module = getattr(evokern, name)
        pages[name] = _page(f"evokern.{name}\n\n{module.__doc__}", [f"{name}.{each}" for each in module.__all__])
    return pages


def _page(title, names, inherited=False):
    entries = [f"::: evokern.{name}\n    options: {{inherited_members: {inherited}}}" for name in names]
    return "\n\n".join([f"# {title}", *entries])


def _flags():
    sections = ["# Every flag\n\nThis is what each command prints with `--help`."]
    for name in typer.main.get_command(app).commands:
        with contextlib.redirect_stdout(io.StringIO()) as text:
            main([name, "--help"])
        sections.append(f"## {name}\n\n```text\n{text.getvalue()}```")
    return "\n\n".join(sections)


class ComputedDocstrings(griffe.Extension):
    """The estimators share parts of their docstrings, which are known only once they are imported."""

    def on_package(self, *, pkg, loader, **_):
        for name in evokern.__all__:
            if inspect.isclass(estimator := getattr(evokern, name)):
                found = pkg[name].final_target
                found.docstring = griffe.Docstring(estimator.__doc__, parent=found, parser="numpy")
