"""The search for the best small panel of variables."""
