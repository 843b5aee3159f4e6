"""What the config says of a snapshot's slots: what their ads do not show, and what is to change."""

from collections.abc import Iterator
from dataclasses import replace

from protocol_model.allocation.policy import EVICTING
from protocol_model.allocation.pool import SlotTemplate
from protocol_model.analyses.outcomes.knobs import Values, asks_for_leftovers
from protocol_model.inputs.ads import Ad
from protocol_model.site import derived
from protocol_model.site.description import Site
from protocol_model.site.slots import SlotKind
from protocol_model.site.snapshot.claims import Claims, SeenSlot
from protocol_model.site.snapshot.columns import Projection
from protocol_model.site.snapshot.policies import (
    PUBLISHED,
    changes,
    disagreements,
    kinds_for,
    resized,
    resources_of,
)

_IF_ABSENT = {"rank": "0.0", "slotweight": "Cpus"}


class Startd:
    """One kind. Its ads count for more than `template.ad`, and `changes` for more than its ads."""

    def __init__(self, template: SlotTemplate, changes: dict[str, str | None]) -> None:
        self.template, self.changes = template, changes

    def texts(self, name: str) -> Iterator[str]:
        return filter(None, (self.template.ad.get(name), self.changes.get(name)))


class Startds:
    def __init__(
        self, site: Site, rival: Site, claims: Claims, gaps: list[str], warnings: list[str]
    ) -> None:
        self._site, self._rival, self._gaps, self._warnings = site, rival, gaps, warnings
        self._asks = asks_for_leftovers(site, gaps)
        telling = Projection([*PUBLISHED, "slottypeid", "machineresources"])
        known: dict[object, Startd] = {}
        equal: dict[object, Startd] = {}
        self.of: dict[SeenSlot, Startd] = {}
        for slot in claims.slots:
            if (key := (telling(slot.ad), slot.whole is None)) not in known:
                made = self._startd(slot.ad, slot.whole is not None)
                known[key] = equal.setdefault(repr(vars(made)), made)
            self.of[slot] = known[key]
        self.all = list(equal.values())
        if [kind.type for kind in site.slots] != [kind.type for kind in rival.slots]:
            gaps.append("the change makes other slots, but a snapshot's slots stay as they are")

    @property
    def round_disk_by_default(self) -> bool:
        kinds = self._site.slots
        return not any(k.startd.is_set(k.knob("MODIFY_REQUEST_EXPR_REQUESTDISK")) for k in kinds)

    def texts(self, name: str) -> Iterator[str]:
        return (text for each in self.all for text in each.texts(name))

    def _startd(self, ad: Ad, partitionable: bool) -> Startd:
        resources = resources_of(ad)
        kinds, rivals = kinds_for(ad, self._site), kinds_for(ad, self._rival)
        # A changed policy no longer tells which machine the ad is of, but the unchanged one does.
        pairs = zip(self._site.machines, self._rival.machines, strict=False)
        same = tuple(new for new, old in pairs if any(old.startd is r.startd for r in rivals))
        if same and len(disagreements(ad, rivals[0])) < len(disagreements(ad, kinds[0])):
            kinds = kinds_for(ad, replace(self._site, machines=same))
        kind, *others = (resized(each, partitionable, resources) for each in kinds)
        template = self._template(kind)
        if any(self._template(each) != template for each in others):
            self._gaps.append(
                f"{ad.file}:{ad.line}: this slot may be of several --ep, which differ"
            )
        changed = changes(kind, resized(rivals[0], partitionable, resources))
        for name in set(disagreements(ad, kind)) - changed.keys():
            if origin := kind.ad[name].origin:
                knob = kind.ad[name].knob
                self._warnings.append(
                    f"{origin}: some slot ads have another {knob}, and that counts; to try this"
                    " one, give it with --set, or the present config with --against"
                )
        return Startd(template, changed)

    def _template(self, kind: SlotKind) -> SlotTemplate:
        policies = {name.lower(): derived.policy(kind, name).valid() for name in EVICTING}
        policies["claim_worklife"] = kind.ad["claim_worklife"].valid()
        requests = derived.requests(kind) if kind.type.partitionable else []
        used = (*policies.values(), *(each for sized in requests for each in sized.values()))
        self._gaps += filter(None, (each.doubt for each in used))
        leftovers = Values(kind.startd, self._gaps).flag("CLAIM_PARTITIONABLE_LEFTOVERS", True)
        return SlotTemplate(
            "",
            _IF_ABSENT | {name: each.text for name, each in policies.items()},
            tuple({name.lower(): each.text for name, each in sized.items()} for sized in requests),
            claims_leftovers=self._asks and leftovers,
        )

    def claims_leftovers(self, startd: Startd, consumes: bool) -> bool:
        return startd.template.claims_leftovers or (consumes and self._asks)
