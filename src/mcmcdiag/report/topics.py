"""The words for each topic of a finding.

A template may use the finding's facts, and also ``cell`` (the worst), ``cells`` (their count and
the first few), ``variables``, ``chains`` and ``rhat_name``.
"""

from typing import NamedTuple

from mcmcdiag.report.sentences import Template


class Topic(NamedTuple):
    """A note with no advice is not printed."""

    seen: Template
    advice: Template = ""
    """Where to look, if there is no remedy."""
    brief: Template = ""
    """As a symptom of another finding."""
    label: str = ""
    """For the tables. Cells with a label need attention."""


UNWORDED = Topic(
    ("Found: {topic}", " in {cells}", "."), "See its facts.", "{topic}", "see findings"
)
_MANY_CHAINS = (
    "Sample for longer; or start groups of chains from shared points, and pass the groups as "
    "superchain_ids."
)
_UNDER_TARGET = (
    "ESS is below {target:,.12g} in {count:cell}, down to a {kind} ESS of {ess:ess} for {cell}"
)


def _disagreement(verb: str, label: str) -> Topic:
    return Topic(
        (
            f"{{beyond_chance:?}}The chains {verb} in {{count:cell}}: ",
            "{beyond_chance:!}The chains have not mixed in {count:cell}: ",
            "{is_above_limit:?}{rhat_name} is {r_hat:rhat} for {cell} (limit {limit:.12g}).",
            "{is_above_limit:!}most in {cell}, though its {rhat_name} is only {r_hat:rhat}.",
            " The odd one is {chains}.",
        ),
        (
            "{beyond_chance:?}See where the chains part in the trace of {cell}. Try a longer "
            "warm-up, and then another form for that part of the model.",
            "{beyond_chance:!}Their slow mixing explains that, so sample for longer.",
        ),
        "{rhat_name} {r_hat:rhat}",
        label,
    )


CAUSES = {
    "funnel": Topic(
        (
            "The sampler cannot enter a funnel: ",
            "{form:=plain}{vector} narrows",
            "{form:=sizes}{vector} shrinks",
            "{form:=local}each cell of {vector} shrinks",
            "{form:=residuals}{vector} narrows about its means",
            "{form:=steps}the steps of {vector} narrow",
            "{form:=bends}the bends of {vector} narrow",
            " with {scale} (correlation {correlation:.2f}).",
        ),
        label="funnel",
    ),
    "pinned_offsets": Topic(
        "The data pin down the effects behind {vector}, so its offsets must all move whenever "
        "{scale} does.",
        label="pinned offsets",
    ),
    "ridge": Topic(
        (
            "There is a ridge: {cells} move only together",
            "{is_log:!}{is_pair:?}, with {leader} near {offset:.3g} {times} * {partner}",
            "{is_log:?}, with {leader} in proportion to {partner} to the power {slope:.2g}",
            ".",
        ),
        label="on a ridge",
    ),
    "modes": Topic(
        (
            "The chains settle in {count} separate modes of {variables}",
            "{symmetry:=labels}, with their labels swapped",
            "{symmetry:=sign}, with a sign flipped",
            ": {sides}.",
        ),
        label="separate modes",
    ),
    "wall": Topic(
        "Trajectories run into a wall: {share:.0%} of draws diverge, and {cell} is cut off from "
        "{side} at {edge:.4g}.",
        label="ends at a wall",
    ),
    "improper": Topic(
        "The posterior looks improper in {variables}: {cell} runs off to {reach:.1e}.",
        label="runs away",
    ),
    "short_warmup": Topic("The sampler had only {warmup:.0f} iterations in which to adapt."),
    "short_trees": Topic("The depth limit of {depth} cut short {share:.0%} of the trajectories."),
}

FAILURES = {
    "draw_order": Topic(
        (
            "The draws' labels {labels}, so this is not the order they were sampled in.",
            "{draws:draw} stand twice in {chains}.",
        ),
        "Pass each draw once, as it was sampled, and continue a run with a new seed.",
        "draws out of order",
    ),
    "identical_chains": Topic(
        (
            "Some chains are copies of each other for at least {draws:draw}: {chains}.",
            "The chains share random numbers: their steps correlate by {correlation:.2f}.",
        ),
        brief="copied chains",
    ),
    "never_crossed": Topic(
        "No chain crosses a gap in {cell}.", brief="a gap that no chain crosses", label="gap"
    ),
    "divergences": Topic(
        (
            "{count:divergence} in {draws:draw}",
            ", {in_one_chain:,} of them in {chains}",
            ", in {where}",
            "{severity:=note}, within your limit of {limit:,}",
            ". They gather at {end} values of {cell}",
            ".",
        ),
        (
            "{severity:=note}They may still bias estimates.",
            "A target acceptance rate of {target_accept:.12g} was not enough, and a higher one "
            "will not help. ",
            "{is_severe:?}Smaller steps seldom cure this. ",
            "{is_at_start:?}A chain never got going, as when a predictor far from zero makes the "
            "density overflow: centre and scale the predictors, and check the starting point. ",
            "{is_at_start:!}{severity:=fail}Plot the divergent draws",
            "{is_at_start:!} against {cell}",
            "{is_at_start:!}{severity:=fail}, and look for a jump, a kink or a scale near zero in "
            "the model.",
        ),
        "{count:divergence}",
        "divergences gather here",
    ),
    "frozen_chains": Topic(
        (
            "Each chain keeps a value of its own in {cells}",
            "{moving:?}, while other cells move",
            ".",
        ),
        (
            "{moving:!}The sampler is not moving: check the step size and the model's gradients.",
            "{moving:?}If that is a setting of each chain, leave it out with var_names. If it is a "
            "parameter, it is never updated: give it a step method, or sum it out.",
        ),
        "frozen chains",
        "chains frozen apart",
    ),
    "stuck_chain": Topic(
        "Stuck, or nearly so, in {cells}: {n_chains:chain} ({chains}).",
        "See where it stands still, and check its starting point.",
        "{chains} stuck",
        "stuck chain",
    ),
    "e_bfmi": Topic(
        "E-BFMI is below {limit} in {chains}, down to {lowest:.3f}: the sampler explores the tails "
        "poorly.",
        "Look for heavy tails, or for a scale whose prior is too wide.",
        "E-BFMI {lowest:.2f}",
    ),
    "rhat_location": _disagreement("disagree in location", "chains differ in location"),
    "rhat_scale": _disagreement("disagree in scale", "chains differ in scale"),
    "rhat_drift": _disagreement("drift between their halves", "chains drift"),
    "short_chains": Topic(
        "The chains are too short to mix in {count:cell}: R-hat reaches {r_hat:rhat} for {cell}.",
        _MANY_CHAINS,
        "R-hat {r_hat:rhat}",
        "chains too short",
    ),
    "joint": Topic(
        "No single cell shows it, but {chains} lies {shift:.1f} sd from the others in a "
        "combination of {cells}.",
        "Check that every chain had the same model and data, and try a longer warm-up.",
        "{chains} apart in a combination of cells",
        "chains differ jointly",
    ),
    "burn_in": Topic(
        (
            "The chains start far from the posterior",
            " in {cells}",
            "{count:!}, as the log density shows",
            ", which makes the sd of {cell} {sd_ratio:.1f} times too large",
            ".",
        ),
        "Dropping the start does not make them agree, so look at the traces.",
        "a far start",
        "burn-in left in",
    ),
    "far_end": Topic(
        "The last draws lie far from all the others in {cells}.",
        "Look at the trace: the run blew up, or found a new region, or its end was never written.",
        "wild last draws",
        "wild last draws",
    ),
    "far_visit": Topic(
        "A chain makes one long visit far from all other draws in {cells}.",
        "Look at the trace: that may be a mode or a tail, whose weight one visit cannot give.",
        "a far visit",
        "one far visit",
    ),
    "low_ess": Topic(
        (_UNDER_TARGET, "."),
        (
            "The cause is chain {slow_chain}: see where its trace of {cell} lingers.",
            "{chains:!}The chains are too short to tell how well they mix. Run ten times as long, "
            "or try another form for {cell}.",
            f"{{has_many_chains:?}} {_MANY_CHAINS}",
        ),
        "ESS {ess:ess}",
        "low ESS",
    ),
    "log_density": Topic(
        (
            "The chains disagree in the log density, where R-hat is {r_hat:rhat}.",
            "The log density mixes slowly: its ESS is {ess:ess}.",
        ),
        "{r_hat:?}They are not in the same region yet: try a longer warm-up.",
        "chains apart in log density",
    ),
}

UNDETERMINED = {
    "interrupted": Topic(
        ("The run is unfinished: the chains finished {lengths} of {planned} draws.", " {dead}."),
        (
            "Use mcmcdiag.trim(data), or --trim, to judge the finished part.",
            " That throws away {lost_by_trim:,} draws. To keep {kept_without:,}, first leave out "
            "chain {shortest}, with mcmcdiag.read(data).sel(chain={others}); but it may be slow "
            "for a reason.",
        ),
    ),
    "too_few_chains": Topic("With {count:chain} there is nothing to compare.", "Run four."),
    "too_few_draws": Topic(
        "Too few draws to judge: {count} a chain.",
        ("Sample for longer", "{has_many_chains:?}, or pass superchain_ids", "."),
    ),
    "weights": Topic(
        "The draws have weights, which mcmcdiag does not use.",
        "Judge the weights by their own Pareto k, and drop them to judge the chains.",
    ),
    "nonfinite": Topic(
        "NaN or infinite draws leave {cells} unjudged.",
        "Look for overflow or undefined values in the model, or leave those variables out.",
        label="NaN or infinite draws",
    ),
    "all_constant": Topic("No cell varies, so there is nothing to judge."),
    "unusable_statistics": Topic(
        "The sampler's statistics {flaw}, so they were not checked.",
        "Pass the sampler's own result, or cut every group alike, as mcmcdiag.trim does.",
    ),
    "left_out": Topic("{what} was left out, as {why}."),
    "unconfirmed": Topic(
        "The draws so far pass, but a run that is looked at again and again can pass once by luck.",
        "Wait for the next look.",
    ),
}

NOTES = {
    "rhat_by_chance": Topic(
        "R-hat is above {limit} in {count:cell}, where chance predicts {expected:,.1f}."
    ),
    "ess_by_chance": Topic((_UNDER_TARGET, ", which is within chance for a healthy run.")),
    "tree_depth": Topic(
        (
            "{count:,} of {draws:draw} hit the maximum tree depth, which slows sampling.",
            "The tree depth reached {deepest}, but its limit is unknown.",
        ),
        "{count:?}It does not bias the draws.",
    ),
    "heavy_tails": Topic(
        "Heavy tails (Pareto k up to {pareto_k:.2f}) make the mean's MCSE unreliable in {cells}.",
        "Use quantiles.",
    ),
    "few_chains": Topic("Only {count} chains.", "Four or more are likelier to reveal trouble."),
    "walkers": Topic(
        "Walkers are not independent chains, so R-hat and ESS can look too good.",
        "Aim for an ESS of {ess_per_walker} a walker, and compare a second ensemble.",
    ),
    "particles": Topic(
        "These are particles: R-hat shows only whether separate runs agree.",
        "Do not read ESS as for a chain, since it misses their shared ancestry.",
    ),
    "skipped_variables": Topic(
        "Not judged, as they are not real-valued draws: {names}.",
        "Pass them as real numbers if they matter.",
    ),
    "missing_statistics": Topic(
        "Not checked, as the sampler's statistics are missing: {missing}.",
        (
            "{is_bare:?}If it was HMC or NUTS, pass its whole result.",
            '{is_bare:!}{library:=numpyro}Run with extra_fields=["energy", "num_steps", '
            '"potential_energy"].',
        ),
    ),
    "unknown_roles": Topic(
        "It is not known whether the sampler drew {names}, and only what it drew can be a cause.",
        "Pass model=, or list every sampled variable with parameters= or --parameter.",
    ),
    "constant": Topic("Constant, at least up to rounding, and not judged: {cells}."),
    "arviz_convention": Topic(
        "The default estimator gives NaN in {cells}, for ties, a missed tail or alternating draws, "
        'so the "arviz" convention gave a rough number.'
    ),
}

TOPICS = CAUSES | FAILURES | UNDETERMINED | NOTES
