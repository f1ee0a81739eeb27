"""Words and pictures of what was measured and decided. They decide nothing."""
