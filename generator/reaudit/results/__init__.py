"""The result, lineage and flag types, and their text form."""
