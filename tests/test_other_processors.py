"""The kernels compiled anew: for other processors, and with every read and write checked."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import small
from numpy._core._multiarray_umath import __cpu_dispatch__, __cpu_features__

TESTS = Path(__file__).parent
KERNEL_TESTS = ["features", "detection", "learning/test_bootstrap.py"]
AVX2 = "+sse2,+ssse3,+sse4.1,+sse4.2,+popcnt,+avx,+avx2,+fma,+bmi,+bmi2"
# NumPy and its BLAS choose instructions too, so they are held back with Numba.
SETTINGS = {
    "generic": {
        "NUMBA_CPU_NAME": "generic",
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "OPENBLAS_CORETYPE": "Nehalem",
    },
    "avx2": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": AVX2,
        "NPY_DISABLE_CPU_FEATURES": " ".join(
            name for name in __cpu_dispatch__ if name.startswith(("AVX512", "X86_V4"))
        ),
        "OPENBLAS_CORETYPE": "Haswell",
    },
    "checked": {"NUMBA_BOUNDSCHECK": "1"},
}
OVERRUN = """
import numpy as np
from numba import njit
from waldlab.features.lane_access import load
from waldlab.features.lanes import bits
njit(lambda array: bits(load(array, 1) > 0))(np.zeros(64, np.uint8))
"""

pytestmark = pytest.mark.slow


@pytest.fixture
def python(request):
    def run(name, *arguments):
        cache = {"NUMBA_CACHE_DIR": str(request.config.cache.mkdir(f"numba-{name}"))}
        environment = os.environ | SETTINGS[name] | cache
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=TESTS, env=environment, capture_output=True, text=True)

    return run


@pytest.mark.parametrize("name", SETTINGS)
def test_the_kernels_pass_and_train_the_same_models_bit_for_bit(python, name):
    if name == "avx2" and not __cpu_features__.get("AVX2"):
        pytest.skip("needs a processor with AVX2")
    tested = python(name, "-m", "pytest", "-q", "-x", "-p", "no:cacheprovider", *KERNEL_TESTS)
    assert tested.returncode == 0, tested.stdout + tested.stderr
    trained = python(name, "-c", "import json, small; print(json.dumps(small.models()))")
    assert trained.returncode == 0, trained.stderr
    assert json.loads(trained.stdout) == small.models()


def test_the_checks_reach_vector_loads(python):
    assert "lanes out of bounds" in python("checked", "-c", OVERRUN).stderr
