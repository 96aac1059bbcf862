"""What every layer needs: errors, safe writing, text and CPU time."""
