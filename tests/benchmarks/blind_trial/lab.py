"""A lab's own code, with its usual mistakes."""

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict


def _shares_and_cases(data):
    shares = data.table.div(data.table.sum(axis=1), axis=0)
    return shares, (data.metadata["dx"] != "healthy").to_numpy()


def wilcox(data):
    shares, ill = _shares_and_cases(data)
    p = stats.mannwhitneyu(shares[ill], shares[~ill]).pvalue
    features = pd.DataFrame({"p": p, "q": stats.false_discovery_control(p)}, shares.columns)
    return {"features": features, "n_hits": int((p < 0.05).sum())}


def panel(data):
    shares, ill = _shares_and_cases(data)
    best = SelectKBest(k=8).fit_transform(np.log(shares + 1e-5), ill)
    score = cross_val_predict(LogisticRegression(), best, ill, method="decision_function")
    p = stats.mannwhitneyu(score[ill], score[~ill]).pvalue
    return {"auc": float(roc_auc_score(ill, score)), "p": float(p)}
