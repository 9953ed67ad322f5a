"""The compiled part of the method. Importing any module here imports Numba."""
