"""The user's own Python files."""

import importlib.util
import sys
from contextlib import redirect_stdout
from importlib.machinery import SourceFileLoader
from pathlib import Path
from typing import Any

from ..errors import InputError, at_line
from ..gas.blame import blamed


def import_file(path: str, form: str) -> Any:
    file = Path(path).absolute()
    if not file.is_file():
        raise InputError(f"{path}: no such file; write it as {form}")
    name = f"{file.stem}_program"  # never the name of a module that is in use
    loader: Any = SourceFileLoader(name, str(file))
    spec: Any = importlib.util.spec_from_loader(name, loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    module.__file__ = str(file)
    sys.path.append(str(file.parent))
    # A cached .pyc is trusted if the size and the second match, which a quick edit can defeat.
    writes, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with blamed({str(file)}, passing=SyntaxError), redirect_stdout(sys.stderr):
            exec(loader.source_to_code(file.read_bytes(), str(file)), vars(module))
    except SyntaxError as error:
        raise at_line(error.filename or path, error.lineno or 1, error.msg) from None
    finally:
        sys.dont_write_bytecode = writes
    return module
