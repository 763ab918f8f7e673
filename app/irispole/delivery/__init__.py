"""Getting eyes to the site: sealed, spooled and carried."""
