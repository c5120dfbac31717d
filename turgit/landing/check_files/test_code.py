"""Reads tests without running them: which tests a file declares, and whether a change only adds to them.

A change that is not recognised as an addition only costs a run of the trunk's tests, so doubt is resolved that way.
"""

from __future__ import annotations

import ast
import difflib
import re
import warnings
from collections import Counter

_DECLARATION = re.compile(
    r"(?m)^[ \t]*(?:"
    r"(?:async )?def (test\w*)"
    r"|func ((?:Test|Example|Fuzz)\w*)\("
    r"|#\[(?:\w+::)?test\b.*\]\s*(?:#\[.*\]\s*)*(?:pub )?(?:async )?fn (\w+)"
    r"|@Test\b[^{]*?(\w+)\("
    r"|(?:await )?(?:t\.)?(?:test|it)[( ]\s*(?P<quote>[\"'`])(.+?)(?P=quote)"
    r")"
)
_GROUP = re.compile(r"[ \t]*(?:describe|suite|context)[( ]\s*([\"'`])(.+?)\1")
_IMPORT = re.compile(
    r"(?m)^[ \t]*(?:import \([^)]*\)|(?:import|use) [^;{\n]*(?:\{[^}]*\})?.*"
    r"|(?:const|let|var) (?:\w+|\{[^}]*\}) *= *require\([^)]*\);?$)"
)
_AFFECTS_OTHER_TESTS = re.compile(
    r"\.only\b|\bonly: *true|\bf(it|describe)\(|\.[eE]xit\(|func (TestMain|init)\("
)
_PYTHON_HOOKS = re.compile(r"(?i)pytest|__|set_?up|tear_?down|load_tests$|collect_ignore|run$")
_RUST_TESTS = r"(?ms)^( *)#\[(?:cfg\(test\)|test)\]\s*(?:#\[[^\n]*\s*)*(?:pub )?(?:mod|fn) [^\n]*\{$.*?^\1\}"
_RUST_EXAMPLE = r"(?m)^ *//[/!] ```.*\n(?: *//[/!].*\n)*? *//[/!] ```$"
_PYTHON_EXAMPLE = r"(?m)^ *>>> .*(?:\n(?! *(?:$|\"\"\"|''')).*)*"


def declared(source: str) -> Counter[str]:
    """Return the names of the tests that a file declares."""
    return Counter(match[match.lastindex or 0] for match in _DECLARATION.finditer(source))


def only_adds_tests(path: str, old: str, new: str) -> bool:
    """Return whether a file's old tests are all as they were, and nothing was added that could affect them."""
    if path.endswith(".py"):
        try:
            with warnings.catch_warnings(action="ignore"):
                before, after = ast.parse(old), ast.parse(new)
        except (SyntaxError, ValueError, RecursionError):
            return False
        return _extends(before.body, after.body, set(re.findall(r"\w+", old)))
    if len(_AFFECTS_OTHER_TESTS.findall(new)) > len(_AFFECTS_OTHER_TESTS.findall(old)):
        return False
    if not old:
        return True
    imports = [Counter(re.findall(r"[\w./@:-]+", each)) for each in _IMPORT.findall(new)]
    keeps_imports = all(
        any(Counter(re.findall(r"[\w./@:-]+", each)) <= names for names in imports)
        for each in _IMPORT.findall(old)
    )
    return keeps_imports and _code_lines(_without_new_tests(old, new)) == _code_lines(old)


def _code_lines(source: str) -> list[str]:
    lines = (line.strip() for line in _IMPORT.sub("", source).split("\n"))
    return [line for line in lines if line and not line.startswith("// ")]


def _without_new_tests(old: str, new: str) -> str:
    """Remove the tests and groups whose names are new. Each ends where the indentation returns to its own."""
    known = {*declared(old), *(match[2] for match in _GROUP.finditer(old))}
    kept = []
    position = 0
    for match in sorted([*_DECLARATION.finditer(new), *_GROUP.finditer(new)], key=lambda each: each.start()):
        if match.start() < position or match[match.lastindex or 0] in known:
            continue
        indent = len(match[0]) - len(match[0].lstrip())
        rest = re.compile(
            rf".*(?:\n(?:[ \t]{{{indent + 1}}}.*|$))*(?:\n[ \t]{{{indent}}}(?:[}})]|end$).*)?", re.M
        )
        block = rest.match(new, match.end())
        assert block is not None
        kept.append(new[position : match.start()])
        position = block.end()
    return "".join([*kept, new[position:]])


def _extends(old: list[ast.stmt], new: list[ast.stmt], old_words: set[str]) -> bool:
    """Return whether a module or class has all of its old statements, and its other statements are harmless."""
    old_imports, new_imports = _imports(old), _imports(new)
    if not old_imports <= new_imports:
        return False
    rebound = {name for name, _ in new_imports - old_imports} & {
        *(name for name, _ in old_imports),
        *_names(old),
    }
    remaining = _without_imports(old)[::-1]
    for statement in _without_imports(new):
        if remaining and _is_same(remaining[-1], statement, old_words):
            remaining.pop()
        elif not _is_harmless(statement, old_words):
            return False
    return not remaining and not rebound


def _imports(body: list[ast.stmt]) -> set[tuple[str, str]]:
    """Return each imported name with its origin."""
    return {
        (alias.asname or alias.name, f"{getattr(statement, 'module', '')}.{alias.name}")
        for statement in body
        if isinstance(statement, ast.Import | ast.ImportFrom)
        for alias in statement.names
    }


def _without_imports(body: list[ast.stmt]) -> list[ast.stmt]:
    """Return the statements other than imports and docstrings."""
    code = [
        each for each in body if not (isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant))
    ]
    return [each for each in code if not isinstance(each, ast.Import | ast.ImportFrom)]


def _names(body: list[ast.stmt]) -> list[str]:
    """Return the names that these statements define or assign to."""
    names = []
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.append(statement.name)
        else:
            uses = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            names += [node.id for node in uses if not isinstance(node.ctx, ast.Load)]
    return names


def _is_same(old: ast.stmt, new: ast.stmt, old_words: set[str]) -> bool:
    """Return whether a statement is unchanged, except for more tests in a class, or more cases in a decorator."""
    if isinstance(old, ast.ClassDef) and isinstance(new, ast.ClassDef):
        headers = [[each.name, *map(ast.dump, [*each.bases, *each.decorator_list])] for each in (old, new)]
        return headers[0] == headers[1] and _extends(old.body, new.body, old_words)
    if isinstance(old, ast.FunctionDef) and isinstance(new, ast.FunctionDef) and old.name == new.name:
        for before, after in zip(_cases(old), _cases(new), strict=False):
            known = set(map(ast.dump, before.elts))
            after.elts = [case for case in after.elts if ast.dump(case) in known]
    return ast.dump(old) == ast.dump(new)


def _cases(test: ast.FunctionDef) -> list[ast.List | ast.Tuple]:
    """Return the lists of cases that a test is parametrized with."""
    calls = [each for each in test.decorator_list if isinstance(each, ast.Call)]
    lists = [
        each for call in calls if ast.unparse(call.func).endswith("parametrize") for each in call.args[1:2]
    ]
    return [each for each in lists if isinstance(each, ast.List | ast.Tuple)]


def _is_harmless(statement: ast.stmt, old_words: set[str]) -> bool:
    """Return whether a new statement leaves the other tests alone. `old_words` is empty in a new file."""
    names = _names([statement])
    if old_words and any(name in old_words or _PYTHON_HOOKS.match(name) for name in names):
        return False
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        decorators = " ".join(map(ast.unparse, statement.decorator_list))
        reaches_others = r"autouse|name=" if old_words else r"autouse.*scope|scope.*autouse"
        return not re.search(reaches_others, decorators)
    targets = (node for node in ast.walk(statement) if isinstance(node, ast.Attribute | ast.Subscript))
    if any(not isinstance(node.ctx, ast.Load) for node in targets):
        return False
    code = ast.unparse(statement)
    if "pytest_plugins" in names or re.search(r"setattr|patch|_exit|pytest\.exit|atexit", code):
        return False
    return not old_words or (isinstance(statement, ast.Assign | ast.AnnAssign) and "skip" not in code)


def with_old_embedded_tests(path: str, old: str, new: str) -> str:
    """Return a source file with the old version of each Rust test module and each doctest that it has changed."""
    for pattern in (_RUST_TESTS, _RUST_EXAMPLE) if path.endswith(".rs") else (_PYTHON_EXAMPLE,):
        before = [match[0] for match in re.finditer(pattern, old)]
        after = list(re.finditer(pattern, new))
        differences = difflib.SequenceMatcher(None, before, [match[0] for match in after], autojunk=False)
        for action, old_start, old_end, start, end in reversed(differences.get_opcodes()):
            if action == "delete" and pattern == _RUST_TESTS:
                new = "\n".join([new, *before[old_start:old_end], ""])
            for block, match in reversed(
                list(zip(before[old_start:old_end], after[start:end], strict=False))
            ):
                only_adds = match[0].startswith(f"{block}\n") or (
                    pattern == _RUST_TESTS and only_adds_tests(path, block, match[0])
                )
                if not only_adds:
                    new = new[: match.start()] + block + new[match.end() :]
    return new


def embedded(path: str, source: str) -> Counter[str]:
    """Count a source file's doctests, its test modules, and its tests by name."""
    examples = re.findall(_RUST_EXAMPLE if path.endswith(".rs") else _PYTHON_EXAMPLE, source)
    return declared(source) + Counter({">>>": len(examples), "#[cfg(test)]": source.count("#[cfg(test)]")})


def doctest_skips(source: str) -> int:
    """Count the calls in a file's doctests that would skip the other examples too."""
    examples = "\n".join(re.findall(_PYTHON_EXAMPLE, source))
    return len(re.findall(r"(?:skip|xfail)\(|SkipTest", examples))
