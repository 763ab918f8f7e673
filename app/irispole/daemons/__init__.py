"""The long-running processes, and nothing else."""
