import pytest

from tests.lab import rules
from tests.versioned import HOLDS, declare

FAILS = "text: t, holds_if: across.n_significant > 99"
NAIVE = "text: t, holds_if: across.naive.n_significant > 0"
RETRACTED = "retracted: {date: 2027-01-15, reason: Wrong.}"


def test_every_status_and_what_depends_on_it(lab):
    cases = {
        "good": (HOLDS, "supported", "supported"),
        "quoted": ("text: t, source: A paper", "reported", "provisional"),
        "untested": ("text: t", "unverified", "provisional"),
        "missing": ("text: t, holds_if: across.n_tests / 0 > 1", "unverified", "provisional"),
        "fails": (FAILS, "unsupported", "compromised"),
        "leaky": (NAIVE, "compromised", "compromised"),
        "explored": (f"{HOLDS}, mode: exploratory", "provisional", "provisional"),
        "pulled": (f"{HOLDS}, {RETRACTED}", "retracted", "compromised"),
        "old": (HOLDS, "superseded", "provisional"),
        "new": (f"{FAILS}, supersedes: old", "unsupported", "compromised"),
    }
    dependants = {f"on-{name}": f"{HOLDS}, depends_on: [{name}]" for name in cases}
    declare(lab, dependants | {name: body for name, (body, *_) in cases.items()})
    claims = lab.claims()
    assert {n: (claims[n]["status"], claims[f"on-{n}"]["status"]) for n in cases} == {
        n: c[1:] for n, c in cases.items()
    }
    assert claims["pulled"]["verdict"] == claims["old"]["verdict"] == "supported"
    assert all(claim["reasons"] for claim in claims.values())


def test_retracted_words_are_literal(lab):
    declare(lab, {"c": f'text: "{{{{ gone.n }}}} differ", {RETRACTED}'})
    assert lab.claims()["c"]["text"] == "{{ gone.n }} differ"


def test_the_text_is_evidence_too(lab):
    declare(
        lab, {"c": 'text: "{{ across.naive.n_significant }}", holds_if: across.n_significant > 0'}
    )
    assert "naive-evidence" in rules(lab.claims()["c"])


def test_findings_refer_to_each_other(lab):
    declare(lab, {"base": FAILS})
    lab.finding(
        "uses: {a: f/across}\nclaims:\n  c: {text: 'See [[f/base]].', holds_if: a.n_tests > 0, depends_on: f/base}",
        name="topic/g",
    )
    assert lab.claims("g")["c"]["reasons"] == ["It depends on f/base, which is unsupported."]


def test_for_each_gives_a_claim_per_feature(lab):
    declare(
        lab,
        {
            "c": "for_each: [species_01, species_02], text: '{{ feature }}', holds_if: 'across.features[feature].p > 0'"
        },
    )
    assert {name: claim["text"] for name, claim in lab.claims().items()} == {
        "c-species_01": "species_01",
        "c-species_02": "species_02",
    }


def test_tensions_directions_and_objections(lab):
    more = """tensions:
  done: {text: t, between: [good, fails], resolved_by: good}
  lost: {text: t, between: [good, fails], resolved_by: fails}
directions:
  negative: {text: t, answered_by: fails, settles: [lost]}
  quoted-only: {text: t, answered_by: quoted}
  waiting: {text: t, blocked_by: data}
objections:
  grave: {text: t, severity: critical, about: doubted}
  not-met: {text: t, about: good, closed_by: fails}
  met: {text: t, severity: critical, about: good, closed_by: good}
"""
    declare(
        lab, {"good": HOLDS, "doubted": HOLDS, "fails": FAILS, "quoted": "text: t, source: s"}, more
    )
    claims, results = lab.claims(), lab.results()
    still_open = {
        n
        for s in ("tensions", "directions", "objections")
        for n, e in results[s].items()
        if e["status"] == "open"
    }
    assert still_open == {"lost", "quoted-only", "waiting", "grave", "not-met"}
    assert (claims["good"]["status"], claims["doubted"]["status"]) == ("supported", "provisional")


@pytest.mark.parametrize(
    ("claims", "message"),
    [
        ({"c": "text: t, holds_if: 1 > 0"}, "reads no result"),
        ({"c": "text: t, holds_if: across.n_tests"}, "true or false"),
        ({"c": "text: t, status: supported"}, "a status is computed"),
        ({"c": "text: t, retracted: {reason: r}"}, "needs a `date`"),
        ({"c": f"{NAIVE}, accept: {{naive-evidence: fine}}"}, "cannot be accepted"),
        ({"m": f"{NAIVE}, about: method", "c": f"{HOLDS}, depends_on: m"}, "cannot support"),
        ({"m": f"{NAIVE}, about: method, supersedes: c", "c": HOLDS}, "cannot supersede"),
    ],
)
def test_what_an_author_cannot_say(lab, claims, message):
    declare(lab, claims)
    assert message in lab.cli("run", code=2)


def test_retracting_the_answer_reopens_an_objection(lab):
    objection = "objections:\n  o: {text: t, severity: critical, about: c, closed_by: answer}"
    declare(lab, {"c": HOLDS, "answer": f"{HOLDS}, {RETRACTED}"}, objection)
    assert lab.claims()["c"]["status"] == "provisional"
    assert lab.results()["objections"]["o"]["status"] == "open"


def test_a_claim_that_replaces_an_item_stays_in_its_family(lab):
    claims = {"c": f"{HOLDS}, for_each: [a, b]", "c-a": FAILS, "all": f"{HOLDS}, depends_on: c"}
    declare(lab, claims, prose="See [[c]].")
    assert lab.claims()["all"]["reasons"] == ["It depends on f/c-a, which is unsupported."]


def test_a_draft_changes_no_published_status(lab):
    declare(lab, {"c": HOLDS})
    objection = "draft: true\nobjections:\n  o: {text: t, severity: critical, about: f/c}"
    declare(lab, {"new": f"{HOLDS}, supersedes: f/c"}, objection, name="g")
    assert lab.claims()["c"]["status"] == "supported"


def test_an_open_tag_hides_no_status_in_the_plain_report(lab):
    declare(lab, {"a": "text: 'a<sub>1</sub> `<b x` <details><!--'", "b": HOLDS})
    lab.cli("run")
    for name in ("build/index.md", "build/f/report.md"):
        assert "a<sub>1</sub> `<b x` &lt;details>&lt;!--" in lab.read(name)
