import pytest

from tests.site.links import dead_links


def test_init_never_overwrites(fresh):
    assert "already has" in fresh.cli("init", ".", code=2)


def test_a_mistake_stops_the_build_with_its_line(fresh):
    fresh.edit("findings/example.md", "k: 3", "kk: 3")
    output = fresh.mkdocs("build", code=1)
    assert "findings/example.md:4:" in output
    assert "Traceback" not in output


@pytest.mark.parametrize("folders", ["true", "false"])
def test_a_bare_configuration_builds_with_working_links(fresh, folders):
    fresh.write(
        "mkdocs.yml",
        f"site_name: s\ntheme: material\nuse_directory_urls: {folders}\nplugins: [reaudit]\nvalidation: {{anchors: warn}}",
    )
    fresh.write("docs/guide.md", "[a claim](findings/example.md#claim-disease)")
    (fresh.root / "docs/index.md").unlink()
    fresh.write("findings/lab/gel 1.png", "")
    fresh.finding(
        "title: t",
        "![gel](<gel 1.png>) [a](../example.md#claim-disease) [b](../../docs/guide.md)",
        name="lab/index",
    )
    fresh.mkdocs("build", "--strict")
    assert not dead_links(fresh.root / "site")
    home = fresh.read("site/index.html")
    assert "There is no history" in home
    assert "fonts.g" not in home
    fresh.edit("findings/lab/index.md", "guide.md", "gone.md")
    assert "findings/lab/index.md links to gone.md" in fresh.mkdocs("build", "--strict", code=1)
