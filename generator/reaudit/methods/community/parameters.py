"""Parameters that the community kinds and their Python functions share."""

from typing import Annotated, Literal

from pydantic import Field

RAREFACTIONS = 10
OF_PRESENCE = (
    *("dice", "hamming", "jaccard", "rogerstanimoto", "russellrao", "sokalsneath", "yule"),
    "unifrac",
)

Index = Annotated[
    Literal["shannon", "simpson", "richness", "faith"],
    Field(description="Shannon's is in nats, Simpson's is 1 - Σp², and Faith's needs `tree`."),
]
Metric = Annotated[
    Literal[
        "braycurtis",
        "jaccard",
        "aitchison",
        "unifrac",
        "weighted_unifrac",
        "canberra",
        "chebyshev",
        "cityblock",
        "correlation",
        "cosine",
        "dice",
        "euclidean",
        "hamming",
        "jensenshannon",
        "mahalanobis",
        "minkowski",
        "rogerstanimoto",
        "russellrao",
        "seuclidean",
        "sokalsneath",
        "sqeuclidean",
        "yule",
        "precomputed",
    ],
    Field(description="UniFrac needs `tree`. A dataset of distances is always `precomputed`."),
]
Depth = Annotated[
    int | None,
    Field(
        ge=1,
        description="Compare samples at this many reads, and leave out those with fewer. By default "
        "a common depth is chosen where one is needed.",
    ),
]
Shuffles = Annotated[
    int,
    Field(ge=19, le=10**6, description="Shuffles for each p-value; all of them, if fewer exist."),
]
