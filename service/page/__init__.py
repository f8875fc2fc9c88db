"""The review page, and the report, which is the same page in a file."""
