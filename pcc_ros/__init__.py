"""Shape completion for the objects in LiDAR and depth-camera scans."""

import os
from pkgutil import extend_path
from typing import TYPE_CHECKING, Any

# In a ROS workspace the generated pcc_ros.msg and pcc_ros.srv live in another folder.
__path__ = extend_path(__path__, __name__)
# On a robot the cores are shared. Threads that spin while they wait for a busy core make a frame several times slower.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
__version__ = "0.3.0"
__all__ = ["Completer", "Completion", "Status"]

if TYPE_CHECKING:
    from pcc_ros.completer import Completer
    from pcc_ros.completion import Completion, Status


def __getattr__(name: str) -> Any:
    """Import on first use, so that `pcc --help` does not wait for torch."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module("pcc_ros.completer" if name == "Completer" else "pcc_ros.completion"), name)
