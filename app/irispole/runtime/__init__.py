"""What a daemon stands on: its link, ring, health and life under systemd or a parent."""
