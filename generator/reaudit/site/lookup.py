"""The page of taxa and genes: a card for each, and the files from which a card gets its results."""

from dataclasses import dataclass

from markupsafe import Markup

from reaudit.site.addresses import ROOT, register_page
from reaudit.site.view import View

# Cards that stand in the page, and so in the site's search. The page's own filter finds the rest too.
# Simulated features that no claim names only make up the least.
_LEAST_IN_PAGE, _MOST_IN_PAGE = 100, 2000
_PER_FILE = 50


@dataclass(frozen=True)
class Lookup:
    """`rest` names the one of its `assets` that holds every card, where the page does not.

    `basis` is all that it was made from.
    """

    n_features: int
    cards: list[Markup]
    rest: str | None
    assets: dict[str, bytes]
    basis: object


def make_lookup(view: View, earlier: Lookup | None = None) -> Lookup:
    """An `earlier` one is kept if nothing but prose has changed."""
    parts = ("finding", "analyses", "claims", "datasets")
    basis = view.urls, [[d[part] for part in parts] for d in view.wiki.documents.values()]
    if earlier and earlier.basis == basis:
        return earlier
    before = set(view.assets)
    macros, up = view.macros("feature"), view.urls.up(register_page("features"))
    features = view.registers.features.ranked
    cells = {name: macros.analysis_cell(name) for name, _ in view.wiki.entries("analyses")}
    # Relatives share a file, so a search for a genus asks for few.
    by_name = sorted(features, key=lambda feature: feature.name.casefold())
    files: dict[str, str] = {}
    for start in range(0, len(by_name), _PER_FILE):
        batch = by_name[start : start + _PER_FILE]
        tables = {f.name: str(macros.results(f, cells)).replace(ROOT, up) for f in batch}
        files |= dict.fromkeys(tables, view.data_file(tables))
    cards = [macros.card(feature, files[feature.name]) for feature in features]
    n_notable = sum(bool(feature.claims) or not feature.simulated for feature in features)
    n_in_page = min(max(n_notable, _LEAST_IN_PAGE), _MOST_IN_PAGE)
    whole = [str(card).replace(ROOT, up) for card in cards]
    rest = view.data_file(whole) if len(cards) > n_in_page else None
    assets = {path: content for path, content in view.assets.items() if path not in before}
    return Lookup(len(cards), cards[:n_in_page], rest, assets, basis)
