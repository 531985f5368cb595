"""The conformance tests. Copy one to write your own."""
