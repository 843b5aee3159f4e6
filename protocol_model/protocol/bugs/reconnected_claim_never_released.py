from protocol_model.protocol import match_record, schedd
from protocol_model.spec import Expr, tell
from protocol_model.spec.bug import Bug

bug = Bug(
    "reconnected-claim-never-released",
    "A match record that is rebuilt after a restart is not marked as needing a release.",
    scenario="schedd-restarts",
    fixed_in="6.9.5",
    since="6.9.4",
)


@bug.replaces(schedd.release)
def unless_rebuilt(s: Expr, j: Expr) -> None:
    if match_record.records.lacks_slot_ad[j]:
        tell(f"The schedd deletes its record, and tells {s} nothing.")
        match_record.delete(j)
    else:
        schedd.release.original(s, j)
