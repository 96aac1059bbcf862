"""A folder whose files are found whatever the case of their names."""

from collections import defaultdict
from pathlib import Path

from ptofuzz.support.errors import UsageError
from ptoir.errors import SourceError
from ptoir.parser import read_text


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._entries: dict[str, list[Path]] = defaultdict(list)
        for entry in sorted(path.iterdir()):
            self._entries[entry.name.lower()].append(entry)

    def has(self, name: str) -> bool:
        return name.lower() in self._entries

    def find(self, *names: str) -> Path | None:
        """Return the file with the first of these names that the folder has."""
        for name in filter(self.has, names):
            file, *others = self._entries[name.lower()]
            if others:
                raise UsageError(f"{file} and {others[0].name} differ only in case: remove one of them")
            if not file.is_file():
                raise UsageError(f"{file} is a folder, a device or a broken link, and not a file")
            return file
        return None

    def text(self, name: str) -> str:
        """Return a file's text, which is empty if there is no such file."""
        file = self.find(name)
        try:
            return read_text(file) if file else ""
        except SourceError as error:
            raise UsageError(error.located(str(file))) from None
