"""Findings and state on disk. Nothing here runs a program."""

from ptofuzz.store.rows import Checkpoint, Issue, Standing, Status
from ptofuzz.store.state import DEFAULT_FOLDER, State

__all__ = ["DEFAULT_FOLDER", "Checkpoint", "Issue", "Standing", "State", "Status"]
