"""From patterns to a person: codes, comparison, fusion, search and the decision. It does no I/O."""
