"""What a user asks for in an experiment, from flags or a file, and the experiment that it makes."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from math import isfinite

from esqac.errors import EsqacError
from esqac.experiments.experiment import (
    BUCKETS,
    MAX_VARIANTS,
    Experiment,
    Measure,
    Method,
    Variant,
    check_label,
)
from esqac.scoring import profile_file as toml
from esqac.scoring.profile import FROZEN, Profile

FORMAT = 1

Variants = Iterable[str] | Mapping[str, float | None]
"""Each as "[NAME:]PROFILE[=SHARE]", or a mapping from "[NAME:]PROFILE" to the share."""


@dataclass(frozen=True)
class Wish:
    profile: str
    name: str | None = None
    share: object = None


@dataclass(frozen=True)
class Plan:
    name: str
    variants: tuple[Wish, ...]
    method: Method = "split"
    measure: Measure = "acceptance"

    def experiment(self, profile_of: Callable[[str], Profile]) -> Experiment:
        """The experiment, not yet started, with a copy of each variant's profile."""
        check_label(self.name, "an experiment")
        if not 2 <= len(self.variants) <= MAX_VARIANTS:
            raise EsqacError(
                f"An experiment has 2 to {MAX_VARIANTS} variants, not {len(self.variants)}.\n"
                "Name the control first, as in --variant default --variant summer."
            )
        seen: Counter[str] = Counter()
        variants = []
        for wish, buckets in zip(self.variants, _buckets(self.variants), strict=True):
            seen[wish.profile] += wish.name is None
            again = f"-{seen[wish.profile]}" * (seen[wish.profile] > 1)
            source = profile_of(wish.profile)
            name = check_label(wish.name or wish.profile + again, "a variant")
            frozen = replace(source, name=f"{FROZEN}{self.name}.{name}")
            variants.append(Variant(name, buckets, wish.profile, frozen))
        return Experiment(self.name, tuple(variants), self.method, self.measure)


def wishes(variants: Variants) -> tuple[Wish, ...]:
    def wish(text: str, share: object) -> Wish:
        name, _, profile = text.rpartition(":")
        return Wish(profile.strip(), name.strip() or None, share)

    if isinstance(variants, Mapping):
        return tuple(wish(text, share) for text, share in variants.items())
    parts = (
        text.partition("=") for text in ([variants] if isinstance(variants, str) else variants)
    )
    return tuple(wish(text, share if equals else None) for text, equals, share in parts)


def read_plan(path: toml.File) -> Plan:
    with toml.toml_file(path, FORMAT) as filed:
        toml.check_keys(
            filed,
            ("name", "method", "measure", "variant"),
            "An experiment may have a name, method and measure, then has [[variant]] tables",
        )
        variants = []
        for table in toml.tables_of(filed, "variant"):
            remedy = "A [[variant]] has a profile, and may have a name and a share"
            toml.check_keys(table, ("profile", "name", "share"), remedy)
            if not (profile := toml.text_of(table, "profile")):
                raise EsqacError(f"A variant names no profile.\n{remedy}.")
            variants.append(Wish(profile, toml.text_of(table, "name"), table.get("share")))
        name = toml.text_of(filed, "name") or toml.name_after(path)
        choices = {key: filed[key] for key in ("method", "measure") if key in filed}
        plan = Plan(name, tuple(variants), **choices)
        plan.experiment(Profile)
        return plan


def _buckets(variants: Sequence[Wish]) -> list[int]:
    """Shares are percentages or fractions. The variants without one divide what is left."""
    shares = [_share(wish) for wish in variants]
    given = [share for share in shares if share is not None]
    percent = any(share >= 1 for share in given) or any("%" in str(w.share) for w in variants)
    whole = 100 if percent else 1
    rest = (whole - sum(given)) / max(len(shares) - len(given), 1)
    filled = [rest if share is None else share for share in shares]
    # 33, 33 and 33 mean thirds. 10 and 10 must not put half of all users on each.
    if abs(sum(filled) / whole - 1) > 0.011 or min(filled) <= 0:
        raise EsqacError(
            f"The shares given add up to {sum(given) / whole:.0%}.\n"
            "Make them add up to 100%, or leave one out to give it what remains."
        )
    ends = [round(BUCKETS * end / sum(filled)) for end in accumulate(filled)]
    buckets = [high - low for low, high in pairwise([0, *ends])]
    if not all(buckets):
        raise EsqacError("A share is too small to get any user.\nGive at least 0.01%.")
    return buckets


def _share(wish: Wish) -> float | None:
    if wish.share is None:
        return None
    try:
        share = float(str(wish.share).strip().removesuffix("%"))
    except ValueError:
        share = 0.0
    if not isfinite(share) or share <= 0:
        raise EsqacError(
            f"The share of {wish.profile} is {wish.share!r}.\nGive a percentage above 0, as in "
            f"{wish.profile}=10. A variant's own name goes first: NAME:PROFILE=SHARE."
        )
    return share
