"""Build the Cython core against the limited API, so that one wheel serves Python 3.11 and later."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

SANITIZE = os.environ.get("DTREE_FAST_SANITIZE") == "1"
CORES = os.cpu_count() or 1

# Fused multiply-adds would make gains, and so ties, depend on the processor.
compile_flags = ["-O3", "-g0", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
# Merging neighbouring fields into one wide load stalls on the narrow stores before it.
compile_flags += ["-fno-tree-slp-vectorize"]
compile_flags += ["-Wno-psabi"]  # Vectors are only passed to functions that are inlined.
link_flags = []
unrolling = ["-funroll-loops"]  # It pays in these modules, and slows some others.
UNROLLED = {"few_values", "histograms", "means", "presorted", "sorting", "steps", "summary"}
# The kernels rely on inlining to turn one loop into a version for each constant argument.
inline = "inline __attribute__((always_inline, unused))"
if sys.platform == "win32":
    compile_flags, unrolling, inline = ["/O2", "/fp:precise"], [], "__forceinline"
elif SANITIZE:
    link_flags = ["-fsanitize=address,undefined"]
    compile_flags += ["-O1", "-g", "-fno-wrapv", "-fno-sanitize-recover=all", *link_flags]

extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        define_macros=[("Py_LIMITED_API", "0x030B0000"), ("CYTHON_INLINE", inline)],
        include_dirs=["dtree_fast/_core"],
        py_limited_api=True,
        extra_compile_args=compile_flags + (unrolling if source.stem in UNROLLED else []),
        extra_link_args=link_flags,
    )
    for source in sorted(Path("dtree_fast/_core").rglob("*.pyx"))
]

setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build/cython",
        nthreads=CORES if sys.platform == "linux" else 0,
        compiler_directives={
            "language_level": 3,
            "boundscheck": SANITIZE,
            "initializedcheck": SANITIZE,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not SANITIZE,
        },
    ),
    options={"bdist_wheel": {"py_limited_api": "cp311"}, "build_ext": {"parallel": CORES}},
)
