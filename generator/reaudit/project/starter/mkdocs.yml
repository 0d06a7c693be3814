site_name: Our findings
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
