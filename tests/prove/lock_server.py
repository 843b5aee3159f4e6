"""A server that hands one lock to clients by message, as in the Verdi paper."""

from protocol_model.spec import (
    Instance,
    Model,
    Safety,
    Sort,
    Variable,
    Variant,
    action,
    exists,
    in_state,
    require,
    rule,
)
from protocol_model.spec.definition import define

Client = Sort("Client")
asked, granted, holds, returned = (
    Variable(name, bool, Client) for name in ("asked", "granted", "holds", "returned")
)
free = Variable("free", bool, initial=True)


@action(Client, by="client")
def ask(c):
    asked[c] = True


@rule
def may_grant(c):
    return free.value


@action(Client, by="server")
def grant(c):
    require(asked[c], may_grant(c))
    asked[c], granted[c], free.value = False, True, False


@action(Client, by="client")
def take(c):
    require(granted[c])
    granted[c], holds[c] = False, True


@action(Client, by="client")
def give_back(c):
    require(holds[c])
    holds[c], returned[c] = False, True


@action(Client, by="server")
def take_back(c):
    require(returned[c])
    returned[c], free.value = False, True


@in_state(Client, Client)
def two_holders(c, d):
    return c != d and holds[c] and holds[d]


@in_state(Client)
def someone_holds(c):
    return holds[c]


exclusive = Safety("exclusive", "One client has the lock at a time.", [two_holders], someone_holds)


def crowd_of(number, others=()):
    """Whether this many more clients are asking."""
    return number == 0 or exists(
        Client,
        lambda c: all(c != o for o in others) and asked[c] and crowd_of(number - 1, (*others, c)),
    )


def panics_at(number):
    variant = Variant("panic", "A crowd is granted the lock whether it is free or not.")
    variant.replaces(may_grant)(lambda c: free.value or crowd_of(number))
    return variant


def lock_server(*variants, clients=2, properties=(exclusive,)):
    model = Model([ask, grant, take, give_back, take_back], variants)
    return define(model, Instance({Client: [f"c{n}" for n in range(clients)]}), properties)
