"""Where elements lie, as pure functions on numbers: the rules pass None for what only a run can tell."""
