"""A remedy as code, for the library that made the fit.

In a pattern, ``$x`` is the variable to change and ``$name`` its name as a string; ``$y`` and
``$other`` are the same for the second variable.
"""

import keyword
import re
import textwrap
from string import Template
from typing import Any

from mcmcdiag.verdict.causes.cause import Cause
from mcmcdiag.verdict.evidence import TARGETS, Evidence

_WIDTH = 76
_PLACEHOLDER = re.compile(
    r"\b(prior_(?:mean|scale|dist)|(?:plausible|local|global)_scale|predictor|rising_values"
    r"|cholesky|column)\b"
)
_NEAR_ONE = 0.25
"""A slope further from 1 may be a variance's, a power's, or an sd's that the data flatten."""
_PATTERNS = {
    "pymc": {
        "non_centre": """\
${x}_offset = pm.Normal($offset_name, 0, 1, $shape)
$x = pm.Deterministic($name, prior_mean + $scaled$dims)""",
        "centre": "effects = pm.Normal('effects', prior_mean, $y, $shape)  # in place of $x",
        "decorrelate": "predictor = predictor $shift  # the one that $x multiplies",
        "identify": "$x = pm.ZeroSumNormal($name, sigma=prior_scale, $shape)",
        "fix": "$x = $anchor  # no longer sampled",
        "labels": """\
ordered = pm.distributions.transforms.ordered
$x = pm.Normal($name, prior_mean, prior_scale, $shape,
    transform=ordered, initval=rising_values)""",
        "sign": "positive = pm.HalfNormal('positive', prior_scale)  # in place of $cell",
        "bound": "$x = pm.Truncated($name, prior_dist, $side=$edge)",
        "add_prior": "$x = pm.Normal($name, 0, plausible_scale)",
    },
    "bambi": {
        "non_centre": "model = bmb.Model(..., noncentered=True)  # with all your other arguments",
        "centre": "model = bmb.Model(..., noncentered=False)  # with all your other arguments",
        "decorrelate": "data[predictor] -= data[predictor].mean()  # before taking its powers",
        "add_prior": """\
prior = bmb.Prior("Normal", mu=0, sigma=plausible_scale)
model.set_priors({$name: prior})""",
    },
    "numpyro": {
        "non_centre": """\
${x}_offset = numpyro.sample($offset_name, dist.Normal().expand([$size]))
$x = numpyro.deterministic($name, prior_mean + $scaled)""",
        "centre": """\
effects = numpyro.sample('effects', dist.Normal(prior_mean, $y).expand([$size]))  # for $x""",
        "decorrelate": "predictor = predictor $shift  # the one that $x multiplies",
        "identify": "$x = numpyro.sample($name, dist.ZeroSumNormal(prior_scale, ($size,)))",
        "fix": "$x = $anchor  # no longer sampled",
        "labels": """\
prior = dist.Normal(0, prior_scale).expand([$size])
$x = numpyro.sample($name, dist.TransformedDistribution(prior, OrderedTransform()))""",
        "sign": "positive = numpyro.sample('positive', dist.HalfNormal(prior_scale))  # for $cell",
        "bound": "$x = numpyro.sample($name, dist.TruncatedDistribution(prior_dist, $side=$edge))",
        "add_prior": "$x = numpyro.sample($name, dist.Normal(0, plausible_scale))",
    },
    "stan": {
        "non_centre": """\
parameters { vector[$size] ${x}_offset; }
transformed parameters { vector[$size] $x = prior_mean + $scaled; }
model { ${x}_offset ~ std_normal(); }""",
        "centre": """\
parameters { vector[$size] effects; }  // in place of $x
model { effects ~ normal(prior_mean, $y); }""",
        "decorrelate": """\
transformed data { vector[N] centred = predictor $shift; }  // the one that $x multiplies""",
        "identify": "parameters { sum_to_zero_vector[$size] $x; }",
        "fix": "transformed data { real $x = $anchor; }  // no longer sampled",
        "labels": "parameters { ordered[$size] $x; }",
        "sign": "parameters { real<lower=0> positive; }  // in place of $cell",
        "bound": "parameters { real<$side=$edge> $x; }",
        "add_prior": "model { $x ~ normal(0, plausible_scale); }",
    },
}
_FUNCTIONS = {
    "pymc": ("pm.math.exp", "pm.math.cumsum"),
    "numpyro": ("jnp.exp", "jnp.cumsum"),
    "stan": ("exp", "cumulative_sum"),
}
_KEYWORDS = {
    "pymc": ("draws", "tune", "chains", None, "target_accept", "max_treedepth"),
    "nutpie": ("draws", "tune", "chains", None, "target_accept", "maxdepth"),
    "numpyro": (
        *("num_samples", "num_warmup", "num_chains", "thinning"),
        *("target_accept_prob", "max_tree_depth"),
    ),
    "stan": ("iter_sampling", "iter_warmup", "chains", "thin", "adapt_delta", "max_treedepth"),
}
"""For draws, warm-up, chains and thinning; and then those of NUTS."""


def code_for(cause: Cause, evidence: Evidence) -> str | None:
    """The edit to the model, and then the call that samples again."""
    library = evidence.run.sampler.library or ""
    if cause.action == "drop_burn_in":
        return f"fit = mcmcdiag.trim(fit, burn_in={cause.settings['burn_in']})"
    parts = [_edit(cause, evidence, library)] if cause.variables else []
    if cause.settings or not cause.variables:
        for line in (_call(cause.settings, evidence, library) or "").splitlines():
            unbroken = textwrap.fill(line.replace(": ", ":\0"), _WIDTH, subsequent_indent="    ")
            parts.append(unbroken.replace("\0", " "))
    return "\n".join(filter(None, parts)) or None


def _identifier(name: str) -> str:
    """Whatever a name holds, it cannot end a line or a comment."""
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name) if not name.isidentifier() else name
    return f"v{plain}" if not plain.isidentifier() or keyword.iskeyword(plain) else plain


def _edit(cause: Cause, evidence: Evidence, library: str) -> str | None:
    facts, index, kind = cause.finding.facts, evidence.cells, str(cause.action)
    sizes = dict(zip(map(str, index.names), evidence.sizes.tolist(), strict=True))
    dims = {str(name): list(map(str, own)) for name, own in index.sizes.items()}
    name = cause.variables[0]
    if kind == "identify":
        name = min(cause.variables, key=lambda name: (sizes[name] < 2, sizes[name]))
        if facts["is_log"] or sizes[name] < 2:
            kind, name = "fix", min(cause.variables, key=sizes.__getitem__)
    if not (pattern := _PATTERNS.get(library, {}).get(facts.get("symmetry") or kind)):
        return None
    x, y = _identifier(name), _identifier(cause.variables[-1])
    sides = ("low", "high") if library == "numpyro" else ("lower", "upper")
    size, (dim, *more) = facts.get("size", sizes[name]), dims[name] or [""]
    # PyMC names a dim after its variable, unless the user named it.
    named = f"dims={dim!r}" if dim and not more and dim != f"{name}_dim_0" else ""
    scaled, shift = _scaled(f"{x}_offset", y, facts, library), facts.get("shift", 0)
    if own := dict.fromkeys(_PLACEHOLDER.findall(pattern.replace("$scaled", scaled))):
        pattern += f"\n{'//' if library == 'stan' else '#'} Put in your own {', '.join(own)}."
    return Template(pattern).substitute(
        x=x,
        y=y,
        name=repr(name),
        offset_name=repr(f"{name}_offset"),
        cell=repr(evidence.label(cause.finding.cells[0])),
        size=size,
        shape=named or f"shape={size}",
        dims=named and f", {named}",
        scaled=scaled,
        shift=f"{'+' if shift < 0 else '-'} {abs(shift):.4g}",
        anchor=int(facts.get("is_log", 0)),
        side=sides[facts.get("side") == "above"],
        edge=facts.get("edge"),
    )


def _scaled(offsets: str, scale: str, facts: dict[str, Any], library: str) -> str:
    exp, cumsum = _FUNCTIONS.get(library, ("", ""))
    kind, power = facts.get("kind", ""), "^" if library == "stan" else " ** "
    scale += "[column]" * ("[" in facts.get("scale", ""))
    sd = f"{exp}({scale})" if kind.startswith("log") else scale
    sd += f"{power}-0.5" * kind.endswith("precision")
    each, form = ".*" if library == "stan" else "*", facts.get("form", "")
    if (slope := facts.get("slope", 1)) > 0 and abs(slope - 1) > _NEAR_ONE:
        sd, form = "prior_scale", form.replace("sizes", "plain")
    forms = {
        "sizes": f"{sd} * local_scale {each} {offsets}",
        "steps": f"{cumsum}({sd} * {offsets})",
        "bends": f"{sd} * (cholesky {'*' if library == 'stan' else '@'} {offsets})",
        "local": f"global_scale * {sd} {each} {offsets}",
    }
    return forms.get(form, f"{sd} * {offsets}")


def _call(changes: dict[str, float], evidence: Evidence, library: str) -> str | None:
    """With the settings that were used, as far as they are not the defaults."""
    sampler, standard = evidence.run.sampler, evidence.standard
    if not (keywords := _KEYWORDS.get("pymc" if library == "bambi" else library)):
        return None
    is_nuts, target = evidence.statistics.diverging is not None, evidence.target_accept
    used: dict[str, Any] = {
        "draws": int(standard.n_draws * sampler.thin),
        "warmup": int(sampler.warmup or 1000),
        "chains": standard.n_chains,
        "thin": int(sampler.thin) if sampler.thin > 1 else None,
        "target_accept": target
        if is_nuts and (target := evidence.target_accept) != TARGETS[0]
        else None,
        "max_depth": int(depth) if (depth := sampler.max_tree_depth) not in (None, 10) else None,
    }
    given = list(zip(keywords, (used | changes).values(), strict=True))
    run, nuts = ({k: v for k, v in part if k and v is not None} for part in (given[:4], given[4:]))

    def listing(settings: dict[str, Any]) -> str:
        return ", ".join(f"{name}={value!r}" for name, value in settings.items())

    if library == "numpyro":
        kernel = f"kernel = NUTS(model{', ' * bool(nuts)}{listing(nuts)})\n" * is_nuts
        return f"{kernel}mcmc = MCMC(kernel, {listing(run)})"
    if library in ("pymc", "bambi"):
        drew = (sampler.description or "").partition(" ")[0]
        if library == "pymc" and drew in ("pymc", "numpyro", "blackjax"):
            run["nuts_sampler"] = drew
        settings = listing(run | ({"nuts": nuts} if nuts else {}))
        call = "model.fit(" if library == "bambi" else "pm.sample(model=model, "
        return f"fit = {call}{settings})"
    call = "model.sample(data" if library == "stan" else "nutpie.sample(compiled_model"
    return f"fit = {call}, {listing(run | nuts)})"
