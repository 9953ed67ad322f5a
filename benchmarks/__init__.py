"""Times knnflow beside its peers: `make bench`."""
