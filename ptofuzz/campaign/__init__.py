"""The one engine behind `run` and `gate`: it spends a budget on programs, and a policy takes the results."""
