"""From the user's matrix file to cells."""
