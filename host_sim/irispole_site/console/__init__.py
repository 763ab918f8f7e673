"""The security officer's console, in a browser."""
