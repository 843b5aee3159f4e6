from protocol_model.spec.bug import Bug

__all__ = ["Bug"]
