"""Word vectors: queries, and the file formats of other tools."""
