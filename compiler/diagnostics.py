"""Why a program is refused, in ptoas's format."""

from ptoir.ir import Function, Op


class Rejection(Exception):
    def __init__(self, where: Op | Function, message: str) -> None:
        super().__init__(message)
        self.where = where

    def render(self, filename: str) -> str:
        line, column = self.where.position or (0, 0)
        name = self.where.name if isinstance(self.where, Op) else "func.func"
        return f"loc(\"{filename}\":{line}:{column}): error: '{name}' op {self}"
