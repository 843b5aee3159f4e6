from protocol_model.protocol import collector
from protocol_model.spec.bug import Bug

bug = Bug(
    "relay-filter-drops-new-id",
    "A relay's filter looks only at the public ad, so it does not forward a new claim id.",
    scenario="relay-with-a-filter",
    fixed_in="8.5.8",
    since="8.5.4",
)


@bug.replaces(collector.filter_sees_ids)
def only_the_public_ad() -> bool:
    return False
