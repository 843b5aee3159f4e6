"""Z3's second opinion on the safety verdicts of an enumeration. It must not contradict them."""

from protocol_model.analyses.check.evidence import Evidence
from protocol_model.analyses.check.judgement import replayed
from protocol_model.analyses.check.methods import Inquiry, searched
from protocol_model.analyses.results import Method
from protocol_model.engines.search import ALL_VIOLATED
from protocol_model.errors import CheckerFault
from protocol_model.spec import Property

DEPTH = 12
CPU_SECONDS = 15


def confirmations(inquiry: Inquiry, found: Evidence) -> dict[Property, str]:
    system, depth = inquiry.system, inquiry.options.depth
    if not found.size or found.size.cut not in (None, ALL_VIOLATED):
        return {}
    places = {query: system.goals.index(query.violation) for query in system.queries}
    runs = {place: run.moves for place, run in found.met.items() if run.is_shortest}
    depths = {
        query.violation: len(runs[place]) if place in runs else depth or DEPTH
        for query, place in places.items()
        if place in runs or found.never.get(place) is Method.ENUMERATION
    }
    if not depths:
        return {}
    from protocol_model.engines import bounded  # Z3 takes a while to load.

    limits = (inquiry if depth else inquiry.with_budget(CPU_SECONDS)).limits
    second = bounded.search(system, depths, limits)
    words: dict[Property, str] = {}
    for query in (each for each in system.queries if each.violation in depths):
        goal, reach = query.violation, second.searched[query.violation]
        ours, theirs = runs.get(places[query]), second.reached.get(goal)
        if theirs is not None and ours is not None and len(ours) == len(theirs):
            replayed(system, query.property, theirs)
            words[query.property] = "Z3 finds the same least depth."
        elif theirs is not None or (ours is not None and reach >= len(ours)):
            raise CheckerFault(f"{found.size.engine} and Z3 disagree on {query.property.name}")
        elif reach < depths[goal]:
            words[query.property] = f"Unconfirmed: Z3 ran out of time. {searched(reach)}"
        else:
            words[query.property] = searched(reach)
    return words
