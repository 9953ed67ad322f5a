"""Figures, words and the HTML page."""
