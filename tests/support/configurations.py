"""The back ends, storages, precisions and capability masks that conformance tests run on."""

import itertools
from dataclasses import dataclass

import pytest

import recurra

DEVICES = ("cpu", "vulkan", "opencl")
RECURRENCE_KERNELS = ("stepwise", "workgroup", "resident", "workgroup_matrix", "resident_matrix", "single_step_matrix")


@dataclass(frozen=True)
class Configuration:
    device: str
    storage: str = "auto"
    precision: str = "fp32"
    small_device: bool = False

    def __str__(self):
        return "-".join([self.device, self.storage, self.precision] + ["small"] * self.small_device)

    def session(self, model, **options):
        return recurra.InferenceSession(
            model, device=self.device, storage=self.storage, precision=self.precision, **options
        )


def best_device(api):
    return min((each for each in recurra.devices() if each.id.startswith(api)), key=lambda each: each.is_software)


def case(*values, id, quick):
    """A test parameter that is in the default run only if `quick`."""
    return pytest.param(*values, id=id, marks=[] if quick else [pytest.mark.slow])


def on_devices(argument, values, quick_on_gpu=()):
    """Crosses `values` with `device`. Software drivers compile slowly, so the default run gives them only a few."""
    cases = [
        case(value, device, id=f"{value}-{device}", quick=device == "cpu" or value in quick_on_gpu)
        for value in values
        for device in DEVICES
    ]
    return pytest.mark.parametrize((argument, "device"), cases)


_ON_CPU = [Configuration("cpu", precision=precision) for precision in ("fp32", "fp16")]
_ON_GPU = [
    Configuration(*settings)
    for settings in itertools.product(DEVICES[1:], ("buffer", "image"), ("fp32", "fp16"), (False, True))
]
# Each API meets both storages, both precisions and the mask.
_QUICK = [
    *_ON_CPU,
    Configuration("vulkan", "buffer", "fp32", small_device=True),
    Configuration("vulkan", "image", "fp16"),
    Configuration("opencl", "buffer", "fp16", small_device=True),
    Configuration("opencl", "image", "fp32"),
]
CONFIGURATIONS = [case(each, id=str(each), quick=each in _QUICK) for each in _ON_CPU + _ON_GPU]
