"""Learning rules: how a lesson changes the weights."""
