"""What ptofuzz remembers between runs: one SQLite file under `--state`, beside the corpus."""

from ptofuzz.state.rows import Checkpoint, Issue, Standing, Status
from ptofuzz.state.state import DEFAULT_FOLDER, State

__all__ = ["DEFAULT_FOLDER", "Checkpoint", "Issue", "Standing", "State", "Status"]
