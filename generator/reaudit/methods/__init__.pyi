from .contrasts.abundance import DifferentialAbundance as DifferentialAbundance
from .contrasts.abundance import differential_abundance as differential_abundance
from .groups.typology import Ecotypes as Ecotypes
from .groups.typology import ecotypes as ecotypes
from .simulators.cohorts import simulate_cohorts as simulate_cohorts
