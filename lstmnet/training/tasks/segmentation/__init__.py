"""Training a line finder on pages whose lines are marked."""
