"""In 2008 (4f4c3dffdd), the default was to reuse a claim whatever limits it was charged to."""

from protocol_model.protocol import schedd
from protocol_model.spec import Variant

variant = Variant("reuse-ignores-limits", "A claim is reused for a job with other limits.")
variant.replaces(schedd.limits_allow)(lambda j, charged: True)
