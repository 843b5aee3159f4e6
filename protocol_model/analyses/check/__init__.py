"""`check`: a verdict on each property for one pool, with a replayed trace for each violation."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from protocol_model.analyses import scope
from protocol_model.analyses.check import larger, portfolio, smaller, steady
from protocol_model.analyses.check.confirmation import confirmations
from protocol_model.analyses.check.enumeration import SMALL_POOL, Engine
from protocol_model.analyses.check.evidence import Size
from protocol_model.analyses.check.exact_cycle import by_exact_cycle
from protocol_model.analyses.check.judgement import METHOD_OF, Judgement
from protocol_model.analyses.check.methods import Inquiry
from protocol_model.analyses.check.model import definition_of, select_properties, with_warnings
from protocol_model.analyses.check.request import Checked, CheckOptions
from protocol_model.analyses.pools import PoolOptions, Setup, set_up, set_up_in_time
from protocol_model.analyses.results import Method, Result, Verdict
from protocol_model.engines.search import TIME_LIMIT, Limits
from protocol_model.errors import BadInput
from protocol_model.spec import Property, Safety, deadline
from protocol_model.spec.system import System

__all__ = [
    "CheckOptions",
    "Checked",
    "check",
    "definition_of",
    "select_properties",
    "with_warnings",
]


def check(
    pool: PoolOptions | Setup | None = None,
    options: CheckOptions | None = None,
    progress: Callable[[int, int], None] = Limits.progress,
    tell: Callable[[str], None] = Inquiry.tell,
) -> Checked:
    """`progress` is told the number of states and the depth so far, and `tell` of all else."""
    pool, options = pool or PoolOptions(), options or CheckOptions()
    if options.seed < 0:
        raise BadInput(f"the seed must be 0 or more, not {options.seed}")
    limits = Limits(options.max_states, progress=progress).within(options.timeout)
    if isinstance(pool, PoolOptions) and (found := by_exact_cycle(pool, options)):
        sizes = found.states, found.transitions
        setup = set_up(replace(pool, bugs=()))
        return Checked(setup, found.results, *sizes, "the exact cycle", prediction=found)
    may_resize = options.engine is Engine.AUTO and isinstance(pool, PoolOptions)
    share = 1 - smaller.SHARE_OF_TIME * may_resize
    run = _Run(pool, options, limits.within(options.timeout and options.timeout * share), tell)
    setup = pool if isinstance(pool, Setup) else set_up_in_time(pool, limits)
    props = select_properties(setup, options.properties, options.property_files)
    checked = run.search(setup, props)
    if options.steady_too and checked.states and (settled := steady.steady_pool(setup.pool)):
        checked = run.with_steady(checked, replace(setup, pool=settled), props)
    if not may_resize or isinstance(pool, Setup):
        return checked
    if not options.max_states:
        checked = run.with_larger(checked, pool, props)
    elif options.max_states <= SMALL_POOL:
        return checked
    return smaller.with_largest_decided(checked, pool, props, replace(run, limits=limits).briefly)


def _unviolated(checked: Checked, props: Sequence[Property]) -> list[Property]:
    pairs = zip(props, checked.results, strict=True)
    return [prop for prop, result in pairs if result.verdict is not Verdict.VIOLATED]


@dataclass(frozen=True)
class _Run:
    pool: PoolOptions | Setup
    options: CheckOptions
    limits: Limits
    tell: Callable[[str], None]

    def _inquiry(self, setup: Setup, props: Sequence[Property], is_derived: bool) -> Inquiry | None:
        """None if time runs out while the model is built."""
        with suppress(deadline.OutOfTime), deadline.until(lambda: self.limits.late):
            files = self.options.property_files
            system = System(definition_of(setup, props, files, is_derived=is_derived))
            return Inquiry(setup, system, self.options, self.limits, self.tell)
        return None

    def search(self, setup: Setup, props: Sequence[Property], is_steady: bool = False) -> Checked:
        options = self.options
        method = METHOD_OF.get(options.engine, Method.ENUMERATION)
        if not (inquiry := self._inquiry(setup, props, is_steady)):
            cut = f"{scope.describe(setup)}. Cut by {TIME_LIMIT} while the model was being built."
            unknown = (
                Result(p.name, p.description, Verdict.UNKNOWN, cut, method=method) for p in props
            )
            return Checked(setup, tuple(unknown), 0, 0, "none")
        setup = with_warnings(setup, inquiry.system.definition, options.property_files)
        if options.scheduler:
            from protocol_model.analyses.check import spread

            found = spread.gather(self.pool, is_steady, inquiry)
        else:
            found = portfolio.gather(inquiry)
        results = Judgement(setup, inquiry.system, found, options.engine).results()
        if options.engine is Engine.AUTO and options.cross_check and not is_steady:
            for prop, word in confirmations(inquiry, found).items():
                results[prop] = replace(results[prop], scope=f"{results[prop].scope} {word}")
        size = found.size or Size("Z3" if options.engine is Engine.Z3 else method, 0, 0, None, None)
        return Checked(setup, tuple(results.values()), size.states, size.transitions, size.engine)

    def briefly(self, pool: PoolOptions, props: Sequence[Property]) -> Checked:
        self.tell("Searching a smaller pool")
        setup = set_up_in_time(pool, self.limits)
        options = replace(
            self.options,
            properties=props,
            engine=Engine.COMPILED,
            max_states=smaller.MOST_STATES,
            timeout=self.limits.deadline and max(0, self.limits.left),
            scheduler=None,
        )
        return check(setup, options)

    def with_steady(self, first: Checked, setup: Setup, props: Sequence[Property]) -> Checked:
        results = {result.property: result for result in first.results}
        if not (again := [p for p in props if steady.may_say_more(p, results[p.name])]):
            return first
        lead, setups = steady.narrowed(scope.describe(first.setup), first.setup.pool), {}
        second = self.search(setup, again, is_steady=True)
        for prop, result in zip(again, second.results, strict=True):
            if steady.says_more(prop, results[result.property], result):
                how = result.scope.removeprefix(f"{scope.describe(setup)}.")
                results[result.property] = replace(result, scope=lead + how)
                setups[result.property] = setup
        return replace(first, results=tuple(results.values()), setups=setups)

    def with_larger(self, first: Checked, pool: PoolOptions, props: Sequence[Property]) -> Checked:
        again = [prop for prop in _unviolated(first, props) if isinstance(prop, Safety)]
        setup = None
        with suppress(deadline.OutOfTime), deadline.until(lambda: self.limits.late):
            setup = larger.larger_pool(pool, first.setup) if again else None
        inquiry = setup and self._inquiry(setup, again, is_derived=True)
        return larger.with_larger(first, inquiry) if inquiry else first
