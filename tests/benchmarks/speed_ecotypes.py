"""Ecotypes, contrasts and their checks, beside the fastest peer that does the same job."""

import os

from scipy import stats

from reaudit import methods
from reaudit.methods.clustering.clustering import Clustering
from reaudit.methods.clustering.lda import as_counts
from reaudit.methods.stats.transforms import clr
from tests import rlang
from tests.benchmarks.inputs import ARMS, SIZES, gut_like
from tests.benchmarks.lda import reference_model
from tests.benchmarks.timing import isolated, race, timed

RESAMPLES = 20
# At ten times the size these take many minutes, and other rows already hold their work.
PART_OF_THE_WHOLE = ("leave_one_feature_out", "calibration, 5 repeats")


def contrast(data, **options):
    return methods.differential_abundance(
        data.table, data.metadata, **ARMS, **data.design, **options
    )


def groups(data, method="lda"):
    return methods.ecotypes(data.table, data.metadata, subject=data.subject, method=method, k=4)


def inside(data):
    return contrast(data, within=groups(data), strata="as_given")


def whole_audit(data):
    found = groups(data)
    tests = [
        contrast(data, within=found, strata=s)
        for s in ("as_given", "outcome_blind", "held_out", "guarded")
    ]
    contrast(data)
    methods.held_out_features(tests[0])
    methods.leave_one_feature_out(tests[0])
    methods.stability(found, data.metadata, **data.design)


def ten_starts(data, _):
    return Clustering("lda", 4).fit(data.table.to_numpy())


def in_r(package, code, **frames):
    """The processor seconds of some R code, once its package and data are loaded."""
    timing = f'loadNamespace("{package}"); data.frame(s=sum(system.time({{{code}}})[1:2]))'
    return rlang.run(timing, **frames)["s"].item()


def sklearn_lda(data):
    """One fit. Its time is linear in the samples, so a large table's is scaled up from the usual size."""
    counts = as_counts(data.table.to_numpy()[: SIZES["usual"]])
    return timed(reference_model(4).fit, counts)[0] * len(data.table) / len(counts)


def subject_means(data):
    return data.table.groupby(data.subjects).mean(), data.metadata.groupby(data.subjects).first()


def scipy_ranks(data):
    """The pooled test and the test on subjects, which are what `mann_whitney` reports."""

    def both():
        for table, metadata in ((data.table, data.metadata), subject_means(data)):
            values, case = clr(table.to_numpy()), (metadata["diagnosis"] == "case").to_numpy()
            stats.mannwhitneyu(values[case], values[~case])

    return timed(both)[0]


def linda(data):
    means, people = subject_means(data)
    call = 'MicrobiomeStat::linda(t(x), m, "~ diagnosis + study", feature.dat.type="proportion", prev.filter=0.04, verbose=FALSE)'
    return in_r("MicrobiomeStat", call, x=means, m=people.assign(study="s" + people["study"]))


def metafor(data):
    """Pooling alone: it is handed each study's effects and variances."""
    studies = contrast(data, method="inverse_variance").by_study(data.table.columns)
    errors = (studies["ci_high"] - studies["ci_low"]) / (2 * stats.norm.ppf(0.975))
    effects, variances = (own.unstack("feature") for own in (studies["effect"], errors**2))
    code = 'for (i in seq_along(y)) try(metafor::rma(y[[i]], v[[i]], method="DL"), silent=TRUE)'
    return in_r("metafor", code, y=effects, v=variances)


def clusterboot(data):
    """The same job: CLR, ten components and ten starts of k-means in each subsample."""
    code = f"""
        method <- function(data, ...) {{
            z <- log(data + 1e-5); z <- scale(z - rowMeans(z), scale=FALSE)
            fpc::kmeansCBI(z %*% eigen(crossprod(z), symmetric=TRUE)$vectors[, 1:10], krange=4, runs=10)
        }}
        fpc::clusterboot(as.matrix(x), B={RESAMPLES}, distances=FALSE, bootmethod="subset",
                         subtuning=round(0.8 * nrow(x)), clustermethod=method, count=FALSE)"""
    return in_r("fpc", code, x=data.table)


# By name: what to prepare untimed, the job, and its peer with how many of the peer's runs count.
JOBS = {
    "LDA, ten starts": (None, ten_starts, "scikit-learn, one start", sklearn_lda, 1),
    "ecotypes, with agreement": (
        None,
        lambda d, _: groups(d),
        "one scikit-learn LDA fit",
        sklearn_lda,
        1,
    ),
    "two_part": (None, lambda d, _: contrast(d), "MicrobiomeStat", linda, 1),
    "mann_whitney": (
        None,
        lambda d, _: contrast(d, method="mann_whitney"),
        "SciPy",
        scipy_ranks,
        1,
    ),
    "linda": (None, lambda d, _: contrast(d, method="linda"), "MicrobiomeStat", linda, 1),
    "inverse_variance": (
        None,
        lambda d, _: contrast(d, method="inverse_variance"),
        "metafor",
        metafor,
        1,
    ),
    "guarded": (
        groups,
        lambda d, g: contrast(d, within=g),
        "one scikit-learn LDA fit",
        sklearn_lda,
        1,
    ),
    "held_out_features": (
        inside,
        lambda _, t: methods.held_out_features(t),
        "one scikit-learn LDA fit",
        sklearn_lda,
        1,
    ),
    "leave_one_feature_out": (
        inside,
        lambda _, t: methods.leave_one_feature_out(t),
        "five scikit-learn LDA fits",
        sklearn_lda,
        5,
    ),
    "overlap_null": (inside, lambda _, t: methods.overlap_null(t), None, None, 0),
    "calibration, 5 repeats": (
        inside,
        lambda _, t: methods.calibration(t, repeats=5),
        None,
        None,
        0,
    ),
    "replication": (
        inside,
        lambda d, t: methods.replication(t, d.table, d.metadata, **ARMS, **d.design),
        None,
        None,
        0,
    ),
    f"stability, {RESAMPLES} resamples": (
        lambda d: groups(d, "kmeans"),
        lambda d, g: methods.stability(
            g, d.metadata, subject=d.subject, repeats=RESAMPLES, leave_out=0
        ),
        "fpc",
        clusterboot,
        1,
    ),
    "the whole audit": (
        None,
        lambda d, _: whole_audit(d),
        "ten scikit-learn LDA fits",
        sklearn_lda,
        10,
    ),
}


def ours(name, n):
    prepare, job, *_ = JOBS[name]
    warm_up = gut_like(400, 20)
    contrast(warm_up, within=groups(warm_up), min_subjects=2)
    data = gut_like(n)
    return timed(job, data, prepare and prepare(data))[0]


def measure():
    """Set SIZES or JOBS in the environment, as lists with semicolons, to measure only some."""
    rows, peers = [], {}
    for name in os.environ.get("JOBS", ";".join(JOBS)).split(";"):
        for size in os.environ.get("SIZES", ";".join(SIZES)).split(";"):
            if size == "ten times" and name in PART_OF_THE_WHOLE:
                continue
            *_, peer, run_peer, times = JOBS[name]
            if run_peer and (run_peer, size) not in peers:
                peers[run_peer, size] = run_peer(gut_like(SIZES[size]))
            theirs = run_peer and peers[run_peer, size] * times
            rows.append(
                race(name, f"{SIZES[size]:,}", *isolated(ours, name, SIZES[size]), peer, theirs)
            )
    return rows
