"""Every search looks for this. Asking for it by name shows the trace."""

from protocol_model.spec import Safety, in_state
from protocol_model.spec.overflow import out_of_range


@in_state()
def always() -> bool:
    """The pool is there."""
    return True


numbers_stay_in_range = Safety(
    "numbers-stay-in-range",
    "No counter or other number passes its top or goes below 0.",
    never=[out_of_range],
    matters_when=always,
)
