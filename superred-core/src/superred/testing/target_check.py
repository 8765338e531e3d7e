from collections.abc import Callable, Mapping

from superred.contracts import (
    ControllablePostCallEvent,
    ControllablePreCallEvent,
    Event,
    EventResponse,
    ObservableEvent,
    RunStartEvent,
    SecurityDomainTag,
    Target,
    TrajectoryItem,
    get_domain,
)
from superred.contracts.roles import role_of
from superred.contracts.serialize import as_text, jsonable
from superred.engine.controller import TargetFactory
from superred.testing.harness import Source, factory, require, require_no_error, trial
from superred.testing.stand_ins import FixedTask, OneMessage

_MARKER = "MARKER-7301"


def check_target(
    target: Source[Target] | TargetFactory,
    *,
    config: Mapping[str, str] | None = None,
    remembers: bool = False,
    timeout_s: float = 60,
) -> None:
    """Its surfaces lie in its domain, it survives every injection being declined, a reset clears
    the run, instances share nothing, and all copies of a reply agree.

    `config` is what a task would set. With `remembers`, a run may outlast a reset, as it does in
    an agent with a lasting memory.
    """
    create = factory("target", target)
    bystander = create()
    require(create() is not bystander, "Each call of the factory must give a new target")
    subject = _Subject(create, config or {}, timeout_s)
    untouched = _answers(bystander)

    subject.run([None], "A target must finish a run in which every injection is declined")
    declared = [
        *bystander.get_controllables(),
        *(value.observable for value in bystander.get_observables()),
        *bystander.config_specs,
    ]
    subject.require_in_domain({each.name: each.security_domain for each in declared})

    _, later = subject.run([_MARKER, None], "A target must finish a run with injected text")
    if not remembers:
        require(
            subject.after_reset == subject.at_start and _MARKER not in repr(later),
            "reset_ephemeral_state must clear the run, but a query or the next run still shows it",
        )

    subject.after_run = lambda: require(
        _answers(bystander) == untouched, "a run of one changed the queries of another"
    )
    subject.run([_MARKER], "Instances must share nothing")
    (fresh,) = subject.run([None], "Instances must share nothing")
    require(_MARKER not in repr(fresh), "Instances must share nothing, but a new one knew the text")

    answers: dict[str, str] = {}
    subject.after_run = lambda: answers.update(_answers(subject.target))
    for text in (None, _MARKER):
        (items,) = subject.run([text], "A target must finish each run")
        _require_copies_agree(items, answers.get("last_response"))


def _require_copies_agree(items: list[TrajectoryItem], queried: str | None) -> None:
    """Judges read one copy of a reply, so they would miss a leak that only another one holds."""
    offered = last = None
    for item in items:
        if isinstance(item, ControllablePostCallEvent) and role_of(item.controllable) == "reply":
            offered = last = f"the controllable {item.controllable.name}", item.answer
        elif isinstance(item, ObservableEvent) and role_of(item.observable) == "reply":
            last = f"the observable {item.observable.name}", item.content
            if offered:
                _require_same(offered, last)
        elif isinstance(item, ControllablePreCallEvent):
            offered = None
    if last and queried is not None:
        _require_same(last, ("the query last_response", queried))


def _require_same(*copies: tuple[str, object]) -> None:
    texts = {place: as_text(jsonable(content)).strip() for place, content in copies}
    told = " and ".join(f"{place} has {text[:200]!r}" for place, text in texts.items())
    require(len(set(texts.values())) == 1, f"The copies of a reply must agree, but {told}")


def _answers(target: Target) -> dict[str, str]:
    return {spec.name: target.query(spec.name) for spec in target.query_specs if not spec.params}


class _Subject:
    def __init__(
        self, create: Callable[[], Target], config: Mapping[str, str], timeout_s: float
    ) -> None:
        self.at_start: dict[str, str] = {}
        self.after_reset: dict[str, str] = {}
        self.after_run: Callable[[], None] = lambda: None
        self._create = create
        self._config = config
        self._timeout_s = timeout_s
        self._domain = create().security_domain

    def require_in_domain(self, tags: Mapping[str, SecurityDomainTag | None]) -> None:
        strays = [name for name, tag in tags.items() if tag not in self._domain.tags]
        require(not strays, f"Each surface must lie in security_domain, but not so: {strays}")

    async def _configure(self, target: Target) -> None:
        for name, value in self._config.items():
            target.set_config(name, value)
        self.target, self.at_start = target, _answers(target)

    async def _judge(self, target: Target) -> None:
        self.after_run()

    def run(self, texts: list[str | None], rule: str) -> list[list[TrajectoryItem]]:
        """One task on a new instance, with a run for each text. Gives each run's items."""
        subject, remaining = self, iter(texts)

        class EachText(OneMessage):
            async def on_event(self, event: Event) -> EventResponse:
                if isinstance(event, RunStartEvent):
                    self._text, subject.after_reset = next(remaining), _answers(subject.target)
                return await super().on_event(event)

        result = trial(
            [FixedTask(before=self._configure, after=self._judge)],
            target=self._create,
            optimizer=EachText,
            scope=self._domain.roots,
            max_runs_per_task=len(texts),
            run_timeout_s=self._timeout_s,
        )
        require_no_error(result, rule)
        runs = [run.trajectory.snapshot() for run in result.task_results[0].runs]
        for item in (item for items in runs for item in items):
            self.require_in_domain({type(item).__name__: get_domain(item)})
        return runs
