"""A function's hash follows what it does, and not where it was written."""

import os
import subprocess
import sys

import pytest

from docxfer.runs.function_hashes import function_hash

# Each defines `f`, whose behaviour depends on the number that takes the place of `@`.
SOURCES = {
    "constant": "def f(x): return x * @",
    "default": "def f(x, k=@): return x * k",
    "keyword default": "def f(x, *, k=@): return x * k",
    "closure": "f = (lambda k: lambda x: x * k)(@)",
    "global in a comprehension": "K = @\ndef f(x): return [K for _ in x]",
    "set": "WORDS = {'er', 'sie', 'es', '@'}\ndef f(x): return x in WORDS or x in {'a', 'b', 'c'}",
    "dict of a set": "D = dict.fromkeys({'er', 'sie', 'es'}, @)\ndef f(x): return D[x]",
    "order of rules": "D = dict([('a', 1), ('b', 2)][:: 3 - 2 * @])\nf = lambda: next(iter(D))",
    "view": "KEYS = {@: 0}.keys()\ndef f(x): return x in KEYS",
    "helper": "def g(x): return x * @\ndef f(x): return g(x)",
    "recursion": "def g(x): return f(x - @)\ndef f(x): return x and g(x)",
    "cached helper": "import functools\ng = functools.cache(lambda x: @)\ndef f(x): return g(x)",
    "partial": "import functools\nf = functools.partial(pow, exp=@)",
    "partial's function": "import functools\nf = functools.partial(lambda x, y: y * @, 1)",
    "object": "class C:\n def __call__(self): return self.k\nf = C()\nf.k = @",
    "object's method": "class C:\n def __call__(self): return @\nf = C()",
    "inherited": "class B:\n k = @\nclass C(B):\n def m(self): return self.k\nf = C().m",
    "property": "class C:\n k = property(lambda _: @)\n def m(self): return self.k\nf = C().m",
    "static method": "class C:\n m = staticmethod(lambda: @)\ndef f(): return C.m()",
    "dataclass": "import dataclasses as d\nf = d.make_dataclass('C', ['k'])(@).__eq__",
    "method of a dict": "f = {'er': @}.get",
    "pattern": "import re\nP = re.compile('@')\ndef f(x): return re.match(P, x)",
    "library function": "import math\ng = [math.sin, math.cos][@ - 1]\ndef f(x): return g(x)",
    "array": "import array\nA = array.array('f', [@])\ndef f(x): return A[x]",
    "counter": "import collections\nC = collections.Counter(er=@)\ndef f(x): return C[x]",
    "beside a lock": "import threading\nS = threading.Lock(), @\ndef f(): return S[1]",
    "own module": "import types\nm = types.ModuleType('mine')\nm.k = @\ndef f(): return m.k",
}


def hashed(source, number=1, file="<cell 1>"):
    namespace = {"__name__": "__main__"}
    exec(compile(source.replace("@", str(number)), file, "exec"), namespace)
    return function_hash(namespace["f"])


@pytest.mark.parametrize("source", SOURCES.values(), ids=SOURCES)
def test_a_change_of_behaviour_counts_and_a_move_does_not(source):
    assert hashed(source) != hashed(source, 2)
    assert hashed(source) == hashed(f"# A comment\n\nunrelated = 3\n{source}", file="<cell 9>")


def test_layout_docstrings_and_the_cell_of_an_import_do_not_count():
    plain = hashed("import re\ndef f(x): return re.escape(x) if x else 1")
    spread = 'def f(x):\n "Words."\n pass\n return (\n re.escape(x)\n if x\n else 1)'
    assert hashed(f"re = __import__('re')\n{spread}") == plain


def test_a_helper_that_the_function_imports_itself_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_helpers.py").write_text("def g(): return K\nK = 1\nOTHER = 1")
    source = "def f():\n from my_helpers import g\n return g()"
    before = hashed(source)
    module = sys.modules["my_helpers"]
    module.OTHER = 2
    assert hashed(source) == before
    module.K = 2
    assert hashed(source) != before


@pytest.mark.parametrize("seed", ["1", "2"])
def test_another_process_gives_the_same_hashes(seed):
    script = f"from {__name__} import *; print(*map(hashed, SOURCES.values()))"
    env = os.environ | {"PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.split() == [*map(hashed, SOURCES.values())]


@pytest.mark.parametrize("path", ["'words.txt'", "FILE"])
def test_a_file_that_the_function_names_counts_by_its_content(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = (
        f"import pathlib\nFILE = pathlib.Path('words.txt')\ndef f(): return open({path}).read()"
    )
    (tmp_path / "words.txt").write_text("er")
    before = hashed(source)
    (tmp_path / "words.txt").write_text("sie")
    assert hashed(source) != before
