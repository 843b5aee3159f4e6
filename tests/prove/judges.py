"""Solvers as outside judges of SMT-LIB text."""

import cvc5
import z3


def ask_cvc5(text, *options):
    solver = cvc5.Solver(cvc5.TermManager())
    for option in options:
        solver.setOption(option, "true")
    parser = cvc5.InputParser(solver)
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, "obligation")
    answers = []
    while not (command := parser.nextCommand()).isNull():
        answers.append(command.invoke(solver, parser.getSymbolManager()))
    return "".join(answers).strip()


def cvc5_refutes(text):
    return ask_cvc5(text, "enum-inst") == "unsat"


def assumptions_can_hold(text):
    """Whether all but the last assertion, the failure, can be true together."""
    assumptions = text[text.index("(set-logic") : text.rindex("(assert")]
    return ask_cvc5(f"{assumptions}(check-sat)", "finite-model-find") == "sat"


def z3_refutes(obligation):
    solver = z3.SimpleSolver(ctx=z3.Context())
    solver.set(rlimit=20_000_000)
    solver.from_string(f"{obligation.assumptions}\n{obligation.failure}")
    return solver.check() == z3.unsat
