"""Whether remedies cure real fits. Needs PyMC, nutpie, Bambi, NumPyro and CmdStanPy.

Each model has one known fault. It is fitted and checked with no help, changed as the remedy says,
and fitted again. It is cured if it then passes, after at most one more change of sampler settings.
MCMCDIAG_MODELS chooses models, MCMCDIAG_FITS keeps their fits, and MCMCDIAG_SEED sets the seed.

To add a model, declare it with `models.model` in a module that `models.SETS` lists.
"""

from collections import Counter, defaultdict

import mcmcdiag
from tests.benchmarks.remedies import fits, loop
from tests.benchmarks.remedies.models import SETS, chosen


def library(model):
    return type(model.sampler).__name__


def tally(outcomes):
    return ", ".join(f"{outcomes.count(one)} {one}" for one in loop.OUTCOMES if one in outcomes)


def row(*cells):
    """Bambi's names hold bars, which would end a cell."""
    return [str(cell).replace("|", r"\|") for cell in cells]


def cures():
    yield "model", "library", "needs", "remedy", "outcome", "from the file", "twin told to"
    for part in SETS:
        from_results, from_files, misled = [], [], 0
        for model in chosen(part):
            result, file = loop.follow(model, "result"), loop.follow(model, "file")
            needless = loop.needless_edits(model)
            from_results.append(result.outcome)
            from_files.append(file.outcome)
            misled += bool(needless)
            yield row(
                model.name.replace("_", " "),
                library(model),
                " or ".join(model.right.split()),
                *result,
                "the same" if file == result else ": ".join(filter(None, file)),
                ", ".join(needless),
            )
        total = f"**{part.replace('_', ' ')}: {len(from_results)} models**"
        yield row(total, "", "", "", tally(from_results), tally(from_files), misled)


def roles():
    yield "set", "library", "judged as", "sick fits", "a wrong role", "all roles found"
    for part in SETS:
        counts = defaultdict(Counter)
        for model in chosen(part):
            for form, source in fits.sick(model)._asdict().items():
                found = mcmcdiag.check(source).variables["role"]
                mistakes = {
                    role
                    for name, role in found.items()
                    if role != ("parameter" if name in model.parameters.split() else "derived")
                }
                counts[library(model), form].update(
                    fits=1, wrong=int(bool(mistakes - {"unknown"})), found=int(not mistakes)
                )
        for kind, count in sorted(counts.items()):
            yield row(part.replace("_", " "), *kind, count["fits"], count["wrong"], count["found"])
