"""Tests that are only defined would pass any code, so the calls that a test runner would make are added to them."""

import ast
import warnings
from collections.abc import Iterable, Iterator

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef


def with_their_calls(tests: str) -> str:
    """Return tests that run when executed. Raise SyntaxError or ValueError if they cannot be made to."""
    with warnings.catch_warnings(action="ignore"):
        statements = ast.parse(tests, "the tests").body
    definitions = {node.name: node for node in statements if isinstance(node, Definition)}
    executed = _reached_from([node for node in statements if not isinstance(node, Definition)], definitions)
    cases = _test_cases(definitions.values())
    uncalled = [
        node
        for name, node in definitions.items()
        if name.startswith(("test", "Test")) and node not in executed and name not in cases
    ]
    calls = [call for node in uncalled for call in _calls_of(node)]
    if cases:  # also if the tests run these themselves, since they may then ignore the result
        calls.append(f"__import__('unittest').main(argv=['tests'], defaultTest={cases!r})")
    if not calls and _asserts(statements) and not _asserts(executed):
        idle = [name for name, node in definitions.items() if node not in executed]
        raise ValueError(f"the tests define {', '.join(idle)}, which nothing calls, so any code would pass; add a call")
    return "\n".join([tests, *calls])


def _reached_from(statements: list[ast.stmt], definitions: dict[str, Definition]) -> list[ast.stmt]:
    """Return the statements, and the definitions that they name, directly or through other definitions."""
    reached, unreached = list(statements), dict(definitions)
    for statement in reached:
        names = (node.id for node in ast.walk(statement) if isinstance(node, ast.Name))
        reached.extend(unreached.pop(name) for name in names if name in unreached)
    return reached


def _test_cases(definitions: Iterable[Definition]) -> list[str]:
    """Return the names of the classes that are written for unittest."""
    cases: list[str] = []
    for node in definitions:
        bases = map(ast.unparse, node.bases) if isinstance(node, ast.ClassDef) else []
        if any(base.endswith("TestCase") or base in cases for base in bases):
            cases.append(node.name)
    return cases


def _calls_of(node: Definition) -> Iterator[str]:
    if not isinstance(node, ast.ClassDef):
        yield _call_of(node, node.name, given=0)
        return
    methods = [method for method in node.body if isinstance(method, Function)]
    if any(method.name.startswith("setup") for method in methods):
        raise ValueError(f"the test class {node.name} needs pytest to set it up; add the calls to the tests")
    for method in methods:
        if method.name.startswith("test"):
            yield _call_of(method, f"{node.name}().{method.name}", given=1)


def _call_of(function: Function, name: str, given: int) -> str:
    if len(function.args.args) - len(function.args.defaults) > given:
        raise ValueError(f"the test {function.name} takes arguments, and nothing calls it; add its calls to the tests")
    if isinstance(function, ast.AsyncFunctionDef):
        return f"__import__('asyncio').run({name}())"
    return f"{name}()"


def _asserts(statements: Iterable[ast.stmt]) -> bool:
    return any(
        isinstance(node, ast.Assert | ast.Raise) or (isinstance(node, ast.Attribute) and node.attr.startswith("assert"))
        for statement in statements
        for node in ast.walk(statement)
    )
