"""What the flow's `main.cpp` and `launch.cpp` say. They are searched as text, and never built or run."""

import math
import re
from dataclasses import dataclass
from itertools import chain

_COMMENT_OR_STRING = re.compile(r'//[^\n]*|/\*.*?(?:\*/|\Z)|("(?:[^"\\\n]|\\.)*"?)', re.DOTALL)
_ASSIGNMENT = re.compile(r"\b(?:(\w++)\s++)?(\w++)\s*+([-+*/%|&^]?)=(?!=)(?=([^;]{0,200}))")
_CHANGE = re.compile(r"\b(\w++)\s*+(?:\+\+|--)|(?:\+\+|--|[(,]\s*&|cin\s*>>)\s*+(\w++)")
"""The other ways in which a variable gets a value."""
_CALL = re.compile(r"(\bvoid\s++)?\bLaunch\w*+\s*+\(([^;{}]{0,9999})\)\s*;")
_CAST = re.compile(r"\([\w\s]+\*?\s*\)(?=\s*[\w(.-])|(?:static|reinterpret)_cast<[^<>]*>")
_INTEGER = re.compile(r"([-+]?)(0x[\da-f]{1,16}|0[0-7]{0,22}|[1-9]\d{0,19})[ul]{0,3}")
_REAL = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)[fl]?")
_NAMED_NUMBERS = {"true": 1, "false": 0, "infinity": math.inf, "-infinity": -math.inf, "nan": math.nan}

FLOAT_SIZES = {"aclFloat16": 2, "half": 2, "float": 4, "double": 8}
BITS_SIZES = {f"{sign}int{size * 8}_t": size for sign in ("", "u") for size in (1, 2, 4, 8)} | dict.fromkeys(
    ("hifloat8_t", "float8_e4m3_t", "float8_e5m2_t", "float8_e8m0_t", "float4_e1m2x2_t", "float4_e2m1x2_t"), 1
)
"""The host holds bf16 and the narrower floats as it does integers."""


@dataclass(frozen=True)
class HostCode:
    code: str
    """Without comments."""
    variables: dict[str, tuple[str, str]]
    """The type and the initializer of each variable that is assigned only once."""

    def number(self, expression: str) -> int | float | None:
        """Return the value of a literal, or of a variable that is set to one, and else None."""
        type_name, text = self.variables.get(expression, ("", expression))
        value = _literal(self.variables.get(text, ("", text))[1])
        # The host's half is an integer type too, so it would cut a fraction off.
        is_cut = isinstance(value, float) and type_name not in ("", "auto", "half", "float", "double")
        return None if is_cut and not float(value or 0).is_integer() else value

    def element_type(self, stem: str) -> str | None:
        found = re.search(r"sizeof\s*\(\s*(\w+)\s*\)", self.variables.get(f"fileSize_{stem}", ("", ""))[1])
        return found[1] if found else None

    def element_count(self, stem: str) -> int | None:
        count = self.number(f"elemCount_{stem}")
        return count if isinstance(count, int) else None

    @property
    def launches(self) -> list[list[str]]:
        """The arguments of each call of a launcher, without casts and without the stream."""
        calls = (_CAST.sub("", each) for void, each in _CALL.findall(self.code) if not void)
        return [[word.strip("() \t\n") for word in call.split(",")][:-1] for call in calls]

    @property
    def written_files(self) -> list[str]:
        return re.findall(r'\bWriteFile\s*\(\s*"(?:\./)?(\w+)\.bin"', self.code)

    @property
    def block_counts(self) -> set[int | float | None]:
        return {self.number(each.strip()) for each in re.findall(r"<<<([^,<>]{1,200})", self.code)}


def read_host_code(text: str) -> HostCode:
    code = _COMMENT_OR_STRING.sub(lambda found: found[1] or " ", text)
    seen: dict[str, list[tuple[str, str]]] = {}
    for type_name, name, operator, value in _ASSIGNMENT.findall(code):
        seen.setdefault(name, []).append((type_name, "" if operator else value.strip()))
    for name in filter(None, chain.from_iterable(_CHANGE.findall(code))):
        seen.setdefault(name, []).append(("", ""))
    return HostCode(code, {name: each[0] for name, each in seen.items() if len(each) == 1})


def _literal(text: str) -> int | float | None:
    text = re.sub(r"[\s']", "", text).lower()
    if found := _INTEGER.fullmatch(text):
        sign, digits = found.groups()
        return int(sign + digits, 16 if "x" in digits else 8 if digits[0] == "0" else 10)
    found = _REAL.fullmatch(text)
    return float(found[1]) if found else _NAMED_NUMBERS.get(text)
