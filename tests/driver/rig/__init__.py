"""Boots a kernel under QEMU, and runs wavegauge there on the real amdgpu and a pretend chip."""

from .guest import Guest, GuestError
from .judge import Judge, WrongValues
from .kernel import DEBIAN_KERNELS, Kernel
from .machine import Machine
from .node import Node

__all__ = ["DEBIAN_KERNELS", "Guest", "GuestError", "Judge", "Kernel", "Machine", "Node",
           "WrongValues"]
