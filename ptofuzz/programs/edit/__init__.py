"""Changes to a program that keep it well formed. Whether the result is valid is for the reference to say."""
