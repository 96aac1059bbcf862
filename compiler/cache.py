"""Where what is costly to learn or to build is kept between runs."""

import os
from pathlib import Path


def cache_folder(name: str) -> Path:
    given = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (given if given.is_absolute() else Path.home() / ".cache") / "ptofuzz" / name
