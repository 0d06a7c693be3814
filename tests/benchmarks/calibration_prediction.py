"""Error rates of the prediction kinds on simulated data."""

import numpy as np

from reaudit.methods.design.alignment import align
from reaudit.methods.prediction.examples import examples_of
from reaudit.methods.prediction.label_rules import label_rule
from reaudit.methods.prediction.pathways import pathway_selection
from reaudit.methods.prediction.validation import classifier
from reaudit.methods.simulators.predictors import simulate_predictors

ARMS = {"case": {"diagnosis": "case"}, "control": {"diagnosis": "control"}}
BATCHES = {"features": 50, "studies": 4, "study_effect": 1, "confounding": 0.6}
NOISE = {
    "100 subjects, best 20 of 5,000 features": ({"features": 5000}, {"select": 20}),
    "50 subjects with 4 samples each": ({"subjects": 50, "samples_per_subject": 4}, {}),
    "Study predicts the label, `kfold`": (BATCHES, {}),
    "Study predicts the label, `leave_one_study_out`": (BATCHES, {"cv": "leave_one_study_out"}),
    "24 subjects, `leave_one_out`": ({"subjects": 24, "features": 10}, {"cv": "leave_one_out"}),
    "Three classes": ({"classes": 3, "features": 30}, {}),
}
SIGNAL = {
    "100 subjects, weak": {"effect": 0.4},
    "100 subjects, strong": {"effect": 0.8},
    "300 subjects, three classes": {"effect": 0.6, "subjects": 300, "classes": 3},
}


def predicted(world, seed, **options):
    data = simulate_predictors(**world, seed=seed)
    return classifier(
        data.table, data.metadata, label="diagnosis", seed=seed, **data.design, **options
    )


def noise_row(name, world, options):
    runs = [predicted(world, seed, **options) for seed in range(300)]
    return {
        "Noise": name.replace("`", ""),
        "Naive AUC": f"{np.mean([run.naive.auc for run in runs]):.2f}",
        "Nested AUC": f"{np.mean([run.auc for run in runs]):.2f}",
        "Interval covers 0.5": f"{np.mean([run.ci_low < 0.5 < run.ci_high for run in runs]):.1%}",
        "p ≤ 0.05": f"{np.mean([run.p <= 0.05 for run in runs]):.1%}",
    }


def signal_row(name, world):
    world = world | {"informative": 10}
    fresh = simulate_predictors(**world | {"subjects": 1500}, seed=1000)
    runs = [predicted(world, seed, select=20) for seed in range(80)]
    areas = [run.validate(fresh.table, fresh.metadata).auc for run in runs]
    covered = [run.ci_low < area < run.ci_high for run, area in zip(runs, areas, strict=True)]
    return {
        "Signal": name,
        "Naive AUC": f"{np.mean([run.naive.auc for run in runs]):.2f}",
        "Nested AUC": f"{np.mean([run.auc for run in runs]):.2f}",
        "Fresh cohort": f"{np.mean(areas):.2f}",
        "Interval covers it": f"{np.mean(covered):.0%}",
    }


def pathway_row(name, world):
    naive, adjusted, planned = [], [], []
    for seed in range(1000):
        data = simulate_predictors(**world, seed=seed)
        sets = {f"set_{i}": list(data.table.columns[4 * i : 4 * i + 4]) for i in range(50)}
        found = pathway_selection(
            data.table, data.metadata, **ARMS, **data.design, sets=sets, seed=seed
        )
        naive.append(found.naive.loc[found.pathway, "p"])
        planned.append(found.naive.loc["set_0", "p"])
        adjusted.append(found.p)
    rates = {"Best set, naive": naive, "Best set, adjusted": adjusted, "Prespecified set": planned}
    return {"Data": name} | {key: f"{np.mean(np.array(p) < 0.05):.1%}" for key, p in rates.items()}


def rule_row(name, world, define=None):
    row = {"Label": name}
    for subjects in (50, 100, 400):
        flagged = []
        for seed in range(50):
            data = simulate_predictors(subjects=subjects, features=50, seed=seed, **world)
            for table in (data.table, np.exp(data.table)):
                label = define(table) if define else data.metadata["diagnosis"]
                cohort = examples_of(align(table), "none", label=label)
                flagged.append(label_rule(cohort, np.arange(50)) is not None)
        row[f"{subjects} subjects"] = f"{np.mean(flagged):.0%}"
    return row


def above(values, share=0.5):
    return values > values.quantile(share)


def measure():
    return {
        "label_rules": [
            rule_row("Defined: one feature above its median", {}, lambda t: above(t["gene_01"])),
            rule_row(
                "Defined: two features both high",
                {},
                lambda t: above(t["gene_01"], 0.3) & above(t["gene_02"], 0.3),
            ),
            rule_row(
                "Defined: a sum of three above its median",
                {},
                lambda t: above(t.iloc[:, :3].sum(axis=1)),
            ),
            rule_row("Measured: one marker, shifted by 4", {"informative": 1, "effect": 4}),
            rule_row("Measured: one marker, shifted by 6", {"informative": 1, "effect": 6}),
            rule_row("Measured: ten markers, shifted by 2", {"informative": 10, "effect": 2}),
        ],
        "classifier_noise": [noise_row(name, *setting) for name, setting in NOISE.items()],
        "classifier_signal": [signal_row(name, world) for name, world in SIGNAL.items()],
        "pathway_noise": [
            pathway_row("No signal", {}),
            pathway_row("No signal; study predicts the label", BATCHES | {"features": 200}),
        ],
    }
