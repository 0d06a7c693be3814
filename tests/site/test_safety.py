import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from reaudit.methods import simulate_cohorts
from reaudit.site.blocks import split
from reaudit.site.words import words_html
from tests.lab import ACROSS
from tests.site.story import started
from tests.versioned import commit

MARKUP = "<img src=x onerror=alert(1)> {{ 7*7 }} {% x %} a|b *c* [d](e) `f` &amp;"
FORMULA = '=HYPERLINK("x")'
PROSE = """
## A *heading* with {{ across.n_tests }}

{{ table(across.features, top=30) }}

{{ chart(across) }}

--8<-- "mkdocs.yml"

<script>alert(2)</script> <img src="ADDRESS/x.png"> [link](javascript:alert(3))
<span class="ra-badge ra-supported" id="claim-fails" style="position:fixed">forged</span>

<details><div hidden><!-- never closed
"""


@pytest.fixture(scope="module")
def marked_up(web):
    """A lab whose feature names, metadata and titles are full of markup."""
    lab = started(web[0] / "marked-up")
    data = simulate_cohorts(subjects=20, features=30, effect=3)
    first, second = data.truth["effect"].abs().nlargest(2).index
    table = data.table.rename(columns={first: MARKUP, second: FORMULA})
    metadata = data.metadata.replace({"study": {"study_1": MARKUP}})
    lab.write("data/t.tsv", table.to_csv(sep="\t", index_label="id"))
    lab.write("data/m.tsv", metadata.to_csv(sep="\t", index_label="id"))
    text = json.dumps(MARKUP)
    lab.write(
        "findings/datasets.yml",
        f"demo: {{table: data/t.tsv, metadata: data/m.tsv, subject: subject, study: study, credit: {text}}}",
    )
    (lab.root / "findings/example.md").unlink()
    lab.finding(
        f"""
        title: {text}
        tags: [{text}]
        authors: [{text}]
        analyses:
          {ACROSS}
        claims:
          open: {{text: "Open <table><td><details><!--", holds_if: across.n_tests > 0}}
          each: {{for_each: [{text}], text: "<b>{{{{ feature }}}}", holds_if: across.n_tests > 0, depends_on: open}}
          fails: {{text: "</div></section><plaintext>", holds_if: across.n_tests > 99}}
          gone: {{text: t, retracted: {{date: 2027-01-02, reason: {text}}}}}
        directions:
          next: {{text: Next., blocked_by: {text}}}
        """,
        PROSE.replace("ADDRESS/", web[1]),
    )
    commit(lab)
    return lab


@pytest.mark.parametrize("builder", ["plugin", "zensical"])
def test_text_stays_text_and_hides_no_status(marked_up, builder, page, web):
    url = f"{web[1]}marked-up/site/"
    if builder == "plugin":
        marked_up.mkdocs("build", "--strict")
    else:
        marked_up.cli("export", "source")
        command = [sys.executable, "-m", "zensical", "build", "--strict"]
        subprocess.run(command, cwd=marked_up.root / "source", check=True)
        url = f"{web[1]}marked-up/source/site/"
    for path in (
        "",
        "claims/",
        "registers/tags/",
        "registers/retractions/",
        "registers/changes/",
        "registers/map/",
        "registers/features/",
        "registers/next-steps/",
        "findings/f/",
    ):
        page.goto(url + path)
        expect(page.locator("article img[src], body img[onerror], article script")).to_have_count(0)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    assert page.title().startswith(MARKUP)
    for text in ("supported", "supported", "unsupported", "retracted", "open"):
        expect(page.locator(".ra-card > h3 .ra-badge", has_text=text).last).to_be_visible()
    expect(page.locator("article > .ra-card, article > div > .ra-card")).to_have_count(5)
    expect(page.locator(".ra-words", has_text=MARKUP)).to_be_visible()
    expect(page.locator("#claim-fails")).to_contain_text("unsupported")
    expect(page.locator(".ra-badge", has_text="forged")).to_have_count(0)
    expect(page.locator("h2", has_text="A heading with 30").locator("em")).to_be_visible()
    assert "site_name" not in page.locator("article").inner_text()
    expect(page.locator(".ra-chart svg")).to_contain_text("<img src=x", timeout=30_000)
    design = page.locator("details", has_text="Table: design")
    expect(design.locator("td").first).to_have_text(MARKUP)
    features = page.locator("figure[data-total]").first
    expect(features.get_by_role("cell", name=FORMULA)).to_be_visible()
    download = page.request.get(
        features.locator("a[download]").evaluate("link => link.href")
    ).text()
    assert "\n\"'=HYPERLINK" in download
    # The rows that the script loads are text too.
    page.get_by_text("Table: features").click()
    more = page.locator("details[open] figure")
    more.get_by_role("button", name="Show more").click()
    expect(more.locator("tbody tr")).to_have_count(30)
    expect(more.get_by_role("cell", name=FORMULA, exact=True)).to_be_visible()


def html(*parts):
    return words_html(parts, lambda part: "VALUE", lambda path: f"/{path}")


def test_a_value_cannot_make_an_address_or_a_class():
    assert 'href="/' in html("[a](", {"value": "javascript:alert(1)"}, ")")
    assert "ra-badge" not in html('<span class="', {"value": "ra-badge"}, '">a</span>')


PIECES = [
    "<div>",
    "</div>",
    "<!--",
    "-->",
    "<table>",
    "<td>",
    "<a href=x>",
    "</p>",
    "<h2>",
    "\n\n",
    "# ",
    "`",
    "<b",
    '"',
    "<svg>",
    "<li>",
    "<details>",
    "text",
    {"value": "1"},
]


@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_whatever_an_author_leaves_open_ends_with_the_words(parts):
    blocks = list(split(f"{html(*parts)}<h2>After</h2>"))
    assert (blocks[-1].sort, blocks[-1].text) == ("heading", "## After")
