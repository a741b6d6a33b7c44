"""Finds NVIDIA's compiler library where pip puts it, which is not where the system's loader looks."""

from contextlib import suppress


def load_compiler() -> None:
    # Without it, the library either finds the system's own or says what to install.
    with suppress(ImportError, RuntimeError):
        from cuda.pathfinder import load_nvidia_dynamic_lib

        load_nvidia_dynamic_lib("nvrtc")
