"""Where the results of a command go, and in which format."""
