"""Messages and keys, shared by the pole and the site."""
