"""The results folder, and its reader."""
