"""The immutable result of a cycle, which everything that users see is drawn from."""
