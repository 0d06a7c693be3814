"""Pages and assets from `build/`, and the MkDocs plugin."""
