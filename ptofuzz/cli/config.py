"""`ptofuzz.toml`: defaults for options, at the top for every command, or in one command's table."""

import difflib
import functools
import inspect
import os
import re
import tomllib
from collections.abc import Callable, Iterable
from enum import Enum
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

from typer import Context, Option

from ptofuzz.cli.ignore_tables import take_ignores
from ptofuzz.execute.sources import is_cpp
from ptofuzz.support.errors import UsageError

_DEFAULT_FILE = Path("ptofuzz.toml")
_IGNORES = "ignores"
_IGNORE_HEADERS = r"\[ignore\]", r"\[\[ignore\]\]"
_NOT_FROM_THE_TOP = {("gate", "time"), ("gate", "corpus")}
"""What is meant for a night would hold up each pull request."""
_OF_A_COMPILER = ("ptoas", "ptoas_flags", "baseline_ptoas")
"""Given C++ needs no compiler, so it clashes with these only on the command line."""
_TOML_TYPES: dict[type, tuple[tuple[type, ...], str]] = {
    bool: ((bool,), "true or false"),
    int: ((int,), "a whole number"),
    float: ((int, float), "a number"),
    str: ((str,), "a string"),
    Path: ((str,), "a path, as a string"),
}


def with_config(command: Callable[..., None]) -> Callable[..., None]:
    """Gives a command `--config`, which is read before its other options.

    A parameter `ignores` is no option: it gets the file's `[[ignore]]` tables.
    """
    own = dict(inspect.signature(command, eval_str=True).parameters)
    takes_ignores = own.pop(_IGNORES, None) is not None

    @functools.wraps(command)
    def with_option(config: Path | None, context: Context, **values: Any) -> None:
        if values.get("cpp") or (values.get("paths") and all(map(is_cpp, values["paths"]))):
            values |= dict.fromkeys(name for name in _OF_A_COMPILER if _is_from_file(context, name))
        command(**values, **{_IGNORES: context.meta.get(_IGNORES, ())} if takes_ignores else {})

    option = Option(
        metavar="FILE", is_eager=True, callback=_apply, help=f"Default: {_DEFAULT_FILE}, if it exists."
    )
    annotation = Annotated[Path | None, option]
    added = inspect.Parameter("config", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)
    parameters = [*own.values(), added, context]
    with_option.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_option.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_option


def _is_from_file(context: Context, name: str) -> bool:
    source = context.get_parameter_source(name)
    return source is not None and source.name == "DEFAULT_MAP"


def _apply(context: Context, given: Path | None) -> None:
    path = given or _DEFAULT_FILE
    if given is None and not path.exists():
        return
    group: Any = context.find_root().command
    try:
        text = path.read_bytes().decode("utf-8-sig")
        values = tomllib.loads(text)
        context.meta[_IGNORES] = take_ignores(values)
        context.default_map = _defaults(values, group.commands, context.info_name or "")
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text: save it as that") from None
    except tomllib.TOMLDecodeError as error:
        # Escaped, since the cause may be a character that an editor does not show.
        lines = [text.split("\n")[int(number) - 1] for number in re.findall(r"\(at line (\d+)", str(error))]
        shown = "".join(f": {line!a:.100}" for line in lines[-1:])
        if all(re.search(rf"^\s*{header}", text, re.MULTILINE) for header in _IGNORE_HEADERS):
            shown += (
                "; it cannot have both [ignore] and [[ignore]], so move the options of [ignore] to the top"
            )
        raise UsageError(f"{path} is not valid TOML: {error}{shown}") from None
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _defaults(values: dict[str, Any], commands: dict[str, Any], chosen: str) -> dict[str, Any]:
    """Every command's are checked, so that a slip shows at once and not in the middle of the night."""
    settable = {name: found for name, command in commands.items() if (found := _settable(command))}
    tables = {key: value for key, value in values.items() if isinstance(value, dict)}
    shared = {key.replace("_", "-"): value for key, value in values.items() if key not in tables}
    _require_known(tables, settable, "there is no table for a command")
    _require_known(shared, {key for each in settable.values() for key in each}, "no command has an option")
    defaults = {}
    for name, options in settable.items():
        own = {key.replace("_", "-"): value for key, value in tables.get(name, {}).items()}
        _require_known(own, options, f"[{name}] has no option")
        merged = {
            key: value
            for key, value in shared.items()
            if key in options and (name, key) not in _NOT_FROM_THE_TOP
        } | own
        defaults[name] = {
            options[key][0]: _checked(key, value, options[key][1]) for key, value in merged.items()
        }
    return defaults.get(chosen, {})


def _settable(command: Any) -> dict[str, tuple[str, Any]]:
    """The parameter's name and type, for each long option and each argument that may be left out."""
    hints = get_type_hints(command.callback)
    found: dict[str, tuple[str, Any]] = {}
    for parameter in command.params:
        keys = [each.removeprefix("--") for each in parameter.opts if each.startswith("--")]
        if parameter.param_type_name == "argument" and not parameter.required:
            keys = [parameter.name]
        found |= {key: (parameter.name, hints[parameter.name]) for key in keys if key != "config"}
    return found


def _require_known(given: Iterable[str], known: Iterable[str], complaint: str) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key, sorted(known), n=1)
            raise UsageError(f"{complaint} '{key}'" + (f"; did you mean '{close[0]}'?" if close else ""))


def _checked(key: str, value: Any, hint: Any) -> Any:
    if type(None) in get_args(hint):
        hint = get_args(hint)[0]
    if get_args(hint):
        return [
            _checked(key, each, get_args(hint)[0]) for each in (value if type(value) is list else [value])
        ]
    if key == "time" and type(value) in (int, float):
        return str(value)
    if issubclass(hint, Enum):
        choices = [each.value for each in hint]
        is_right, wanted = value in choices, " or ".join(map(repr, choices))
    else:
        types, wanted = _TOML_TYPES[hint]
        is_right = type(value) in types and "\0" not in str(value)
    if not is_right:
        raise UsageError(f"'{key}' takes {wanted}, not {value!r}")
    return os.path.expanduser(value) if hint is Path else value  # noqa: PTH111 (Path's raises on an unknown user)
