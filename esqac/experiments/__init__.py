"""A/B tests and interleaving. What serving needs is here, and loads no heavy library."""

from esqac.experiments.events import Event
from esqac.experiments.experiment import Experiment, Variant, bucket
from esqac.experiments.interleaving import Team, interleave
from esqac.experiments.spool import Spool, SpoolUnavailableError

__all__ = [
    "Event",
    "Experiment",
    "Spool",
    "SpoolUnavailableError",
    "Team",
    "Variant",
    "bucket",
    "interleave",
]
