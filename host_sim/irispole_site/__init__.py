"""What a site runs behind its poles."""
