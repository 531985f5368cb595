"""The chain of seven links: `observer` does the I/O, and every other module here is pure."""
