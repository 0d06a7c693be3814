"""One lab's wiki through its whole routine, on simulated data.

It publishes, adds samples, sees a claim fall and its dependants follow, retracts it, supersedes it,
and publishes again. `Story` keeps what each step printed, for the tests to read.
"""

import shutil
from dataclasses import dataclass, field

from reaudit.methods import simulate_cohorts
from tests.lab import ARMS, Lab
from tests.versioned import commit, git

DATASETS = """
gut:
  description: Simulated case-control cohorts.
  table: data/*.counts.tsv
  metadata: data/*.meta.tsv
  subject: subject
  study: study
"""
MARKERS = f"""
title: Markers of the disease
authors: [The gut group]
tags: [markers, simulated]
contrasts:
  disease: {{description: Patients against controls., {ARMS}}}
analyses:
  across: {{kind: differential_abundance, data: gut, contrast: disease}}
claims:
  # The first cohorts suggested this.
  raised:
    let: {{s: 'across.features["species_07"]'}}
    text: "*Species 7* is raised (log difference {{{{ s.effect }}}}, q = {{{{ s.q }}}})."
    holds_if: s.effect > 0 and s.q < 0.05
  some:
    text: "{{{{ across.n_significant }}}} of {{{{ across.n_tests }}}} species differ."
    holds_if: across.n_significant > 20
  pooled:
    text: "Pooled tests give {{{{ across.naive.n_significant }}}} markers."
    holds_if: across.naive.n_significant > 0
  sound:
    text: "Tests within studies give {{{{ across.n_significant }}}} markers."
    holds_if: across.n_significant > 0
    supersedes: pooled
  most:
    text: Most species differ.
    holds_if: across.n_significant > across.n_tests / 2
    expect: unsupported
tensions:
  counts: {{text: The two counts of markers disagree., between: [pooled, sound]}}
directions:
  replicate: {{text: Replicate in further cohorts., settles: counts, blocked_by: sequencing}}
"""
PROSE = """
## What differs

Of {{ across.n_tests }} species, {{ across.n_significant }} differ; see [[raised]] and [[therapy]].

{{ chart(across) }}

{{ table(across.features, top=5) }}
"""
THERAPY = """
title: Targets for therapy
tags: [markers]
uses: {across: markers/across}
claims:
  target:
    text: "*Species 7* is a target, among {{ across.n_tests }} that were tested."
    holds_if: across.n_tests > 0
    depends_on: [markers/raised, markers/sound]
  trial: {text: A trial is justified., holds_if: across.n_cases > 20, depends_on: target}
  panel: {text: A panel of markers is worth building., holds_if: across.n_cases > 20, depends_on: markers/sound, mode: exploratory}
  earlier: {text: An earlier report listed twelve targets., source: an invented report}
objections:
  diet: {text: Diet was not recorded., by: A review, severity: critical, about: panel}
"""
SUCCESSOR = """  mixed:
    let: {s: 'across.features["species_07"]'}
    text: "The cohorts disagree on *species 7* (I² = {{ s.i2 }})."
    holds_if: s.i2 > 0.5
    supersedes: raised
"""


@dataclass
class Story:
    lab: Lab
    sample_ids: list = field(default_factory=list)
    printed: dict = field(default_factory=dict)

    def add_samples(self, studies, fold):
        """Write some studies' files, with species 7 changed by `fold` in their cases."""
        data = simulate_cohorts(studies=4, subjects=30, features=30, effect=3, seed=3)
        table = data.table.astype(float)
        table["species_07"] += table["species_07"].mean()
        table.loc[data.metadata["diagnosis"] == "case", "species_07"] *= fold
        for study in studies:
            rows = data.metadata[data.metadata["study"] == f"study_{study}"]
            self.sample_ids += [*rows.index, *rows["subject"]]
            # Each file is named after a sample, as per-sample profiles are.
            for suffix, frame in (("counts", table.loc[rows.index]), ("meta", rows)):
                self.lab.write(
                    f"data/{rows.index[0]}.{suffix}.tsv", frame.to_csv(sep="\t", index_label="id")
                )

    def publish(self, edition):
        """Deploy to the bare repository, and clone what a reader would get."""
        self.lab.mkdocs("gh-deploy", "--strict")
        git(self.lab, "clone", "--branch=gh-pages", "../origin.git", f"../{edition}/wiki")

    def site(self, edition="second"):
        return self.lab.root.parent / edition / "wiki"


def started(root, url=None):
    """What `init` gives, to be published at `url`."""
    lab = Lab(root)
    shutil.rmtree(lab.root / "findings")
    lab.cli("init", ".")
    if url:
        lab.edit("mkdocs.yml", '!ENV [SITE_URL, ""]', url)
    return lab


def tell(folder, url):
    """`url` serves `folder`."""
    story = Story(lab := started(folder / "lab", f"{url}second/wiki/"))
    (lab.root / "findings/example.md").unlink()
    lab.write("findings/datasets.yml", DATASETS)
    lab.finding(MARKERS, PROSE, name="gut/markers")
    lab.finding(THERAPY, name="clinic/therapy")
    lab.finding(
        "draft: true\ntitle: Embargoed\ntags: embargoed\nclaims:\n  embargoed: {text: Embargoed, depends_on: markers/raised}",
        "[[markers]]",
        name="embargoed/embargoed",
    )
    story.add_samples([1, 2], fold=3)
    commit(lab)
    lab.edit("findings/gut/markers.md", "n_significant > 20", "n_significant > 1")
    commit(lab)
    git(lab, "init", "--bare", "../origin.git")
    git(lab, "remote", "add", "origin", "../origin.git")
    git(lab, "tag", "first")
    story.printed["first check"] = lab.cli("check")
    story.publish("first")

    # The simulation already triples it, so it is ninefold up in two studies and ninefold down in two.
    story.add_samples([3, 4], fold=1 / 27)
    lab.cli("run")
    story.printed["diff"] = lab.cli("diff", "--exit-code", code=1)
    story.printed["failed check"] = lab.cli("check", "--base", "first", code=1)
    commit(lab)
    story.printed["retract"] = lab.cli(
        "retract", "markers/raised", "--reason", "Two further cohorts show the opposite."
    )
    lab.edit("findings/gut/markers.md", "  some:\n", f"{SUCCESSOR}  some:\n")
    commit(lab)
    story.publish("second")
    return story
