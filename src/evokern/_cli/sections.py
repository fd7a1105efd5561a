"""Sets of options that several commands share.

A set is a dataclass whose fields are Typer parameters. A command that takes one as an argument gets all its options,
and lists them in its help under the first line of the dataclass's docstring.
"""

import functools
import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, get_args

from typer.core import TyperArgument, TyperCommand


def with_sections(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass argument, and gather their values again for the call."""
    sections: dict[str, Any] = {}
    parameters: list[inspect.Parameter] = []
    for name, parameter in inspect.signature(command).parameters.items():
        if is_dataclass(parameter.annotation):
            sections[name] = parameter.annotation
            parameters += _options_of(parameter.annotation)
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @functools.wraps(command)
    def run(**values: Any) -> None:
        for name, section in sections.items():
            values[name] = section(**{field: values.pop(field) for field in section.__dataclass_fields__})
        command(**values)

    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def _options_of(section: Any) -> list[inspect.Parameter]:
    parameters = list(inspect.signature(section).parameters.values())
    for parameter in parameters:
        _, option = get_args(parameter.annotation)
        option.rich_help_panel = section.__doc__.splitlines()[0].rstrip(".")
    return parameters


class SectionedCommand(TyperCommand):
    """Plain help under headings. Typer's own headings need its Rich help, which takes twice as long to appear."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        return [*(str(each.metavar) for each in self.params if isinstance(each, TyperArgument)), "[OPTIONS]"]

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records: dict[str, list[Any]] = defaultdict(list)
        for parameter in self.get_params(ctx):
            if isinstance(parameter, TyperArgument):
                records["Arguments"].append((parameter.metavar, parameter.help))
            else:
                records[getattr(parameter, "rich_help_panel", None) or "Options"].append(parameter.get_help_record(ctx))
        for heading, rows in records.items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=27)
