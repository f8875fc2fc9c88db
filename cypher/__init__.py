"""Every Cypher statement, one to a file."""
