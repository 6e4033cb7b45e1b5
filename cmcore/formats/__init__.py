"""Every layout to grids of cells, grids to a study, and a study to every format."""
