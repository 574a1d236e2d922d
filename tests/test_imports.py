import subprocess
import sys

import pytest

MODEL_LIBRARIES = {"torch", "llama_cpp", "transformers", "peft", "bitsandbytes", "datasets"}
IMPORT_PACKAGES = """
import importlib, os, pkgutil, sys, pit_tui
def import_modules(packages, resolve_lazy_imports):
    for package in packages:
        for info in pkgutil.walk_packages([f"{pit_tui.__path__[0]}/{package}"], f"pit_tui.{package}."):
            module = importlib.import_module(info.name)
            for name in list(vars(module)) if resolve_lazy_imports else ():
                getattr(module, name)
"""


def run_python(code, *arguments):
    result = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()[-1].split()


def test_the_cli_and_the_app_load_no_model_library():
    code = "import_modules(['cli', 'ui', 'workspace', 'schemas', 'common'], True); print(*sys.modules)"
    assert not MODEL_LIBRARIES & set(run_python(IMPORT_PACKAGES + code))


def test_importing_changes_no_environment_variable_and_hides_no_package():
    code = """
for name in ("HF_HUB_DISABLE_TELEMETRY", "USE_HUB_KERNELS"):
    os.environ.pop(name, None)
before = set(os.environ.items())
import_modules(["cli", "worker", "workspace", "schemas", "common", "pipeline"], False)
import pit_tui.models
print(before == set(os.environ.items()), "kernels" in sys.modules)
"""
    assert run_python(IMPORT_PACKAGES + code) == ["True", "False"]


@pytest.mark.parametrize(
    ("argument", "unexpected"),
    [("--help", {"pydantic", "rich", "textual"}), ("status", {"textual", "numpy", "huggingface_hub", "httpx2"})],
)
def test_a_quick_command_loads_no_slow_library(argument, unexpected):
    code = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); import pit_tui.__main__"
    assert not (unexpected | MODEL_LIBRARIES) & set(run_python(code, argument))
