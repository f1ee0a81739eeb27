"""What makes the estimators fast: blocks of cells, reused memory, one sort, compiled loops."""
