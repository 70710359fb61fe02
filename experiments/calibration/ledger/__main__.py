"""Measures every claim's rate, and prints the table of the manual.

    cd experiments/calibration && python -m ledger [WORD ...] [--trials 1000] [--design NAME]

With words, only the claims and modules whose name has one of them. Each design's rate goes to
standard error. The exit status is 1 if a rate is outside its limit.
"""

import argparse
import sys

from . import modules
from .claims import Claim, Rate


def measured(claim: Claim, design: str, trials: int) -> Rate:
    """Among hundreds of exact 5% tests, a few pass 6.5% by chance. A near miss gets more trials."""
    rate = claim.simulate(design, trials)
    if claim.limit.admits(rate) or not claim.limit.admits(rate, standard_errors=2):
        return rate
    return claim.simulate(design, 4 * trials)


def spelled(claim: Claim, rate: Rate, trials: int) -> str:
    if not rate.trials:
        return "no claim"
    text = f"{rate.value:.1%}" if claim.limit.is_share else f"{rate.value:.3f}"
    return text if rate.trials == trials else f"{text} of {rate.trials:,}"


def margin(claim: Claim, rate: Rate) -> float:
    if not rate.trials:
        return float("inf")
    return min(rate.value - claim.limit.low, claim.limit.high - rate.value)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--design", action="append")
    arguments = parser.parse_args()
    print("| Claim | Limit | Designs | Worst rate | Where | There |\n|---|---|---|---|---|---|")
    status = 0
    for module in modules():
        for claim in module.CLAIMS:
            if not any(
                word in f"{module.__name__} {claim.says}" for word in arguments.words or [""]
            ):
                continue
            rates = {}
            for design in claim.designs:
                if design in (arguments.design or claim.designs):
                    rates[design] = rate = measured(claim, design, arguments.trials)
                    mark = "" if claim.limit.admits(rate) else " OUTSIDE"
                    status = status or bool(mark)
                    text = spelled(claim, rate, arguments.trials)
                    print(f"{claim.says}; {design}: {text}; {rate.beside}{mark}", file=sys.stderr)
            if rates:
                design = min(rates, key=lambda name: margin(claim, rates[name]))
                worst = spelled(claim, rates[design], arguments.trials)
                cells = [
                    claim.says,
                    claim.limit.text,
                    len(rates),
                    worst,
                    design,
                    rates[design].beside,
                ]
                print(f"| {' | '.join(map(str, cells))} |", flush=True)
    return status


raise SystemExit(main())
