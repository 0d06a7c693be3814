site_name: reaudit
# Instant navigation and editions need the address of the published site.
site_url: !ENV [SITE_URL, ""]
theme:
  name: material
  font: false  # no request to another host
  features: [navigation.instant, navigation.prune, navigation.sections, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to light}
plugins: [search, reaudit]
markdown_extensions:
  - toc: {permalink: true}
  - md_in_html
  - pymdownx.superfences
hooks: [generator/manual.py]
nav:
  - Home: index.md
  - Manual:
      - Tutorial: tutorial.md
      - Tutorial for scripts: script-tutorial.md
      - Findings:
          - writing.md
          - figures.md
          - audit.md
          - hidden-design.md
      - Data:
          - data.md
          - formats.md
      - Methods:
          - designs.md
          - contrasts.md
          - leakage.md
          - community.md
          - columns.md
          - genomes.md
          - prediction.md
          - own-code.md
      - Routine:
          - running.md
          - reviewing.md
          - publishing.md
      - Evidence:
          - calibration.md
          - performance.md
          - limits.md
      - Reference:
          - kinds.md
          - api.md
          - architecture.md
