"""The policy of `ptofuzz run`: resume from the state, replay what is stored, and store what is new."""
