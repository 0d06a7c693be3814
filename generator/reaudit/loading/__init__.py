"""From the descriptions in `datasets.yml` to files, and from files to datasets."""
