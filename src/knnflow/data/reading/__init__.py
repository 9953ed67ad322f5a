"""From any supported file to named columns of cells."""
