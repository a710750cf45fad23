"""A GPU that the driver fails to take."""

import json

import pytest


@pytest.mark.kernels("6.12")
@pytest.mark.last
def test_a_gpu_whose_probe_fails_is_found_with_no_option(node):
    """The probe fails for want of firmware, before the daemon starts.

    The kernel crashes if amdgpu is unloaded after that, so this scenario is its guest's last.
    """
    machine, guest = node.machine, node.guest
    (gpu,) = machine.addresses
    if node.serving:
        node.stop_serving()
    node.unload()
    guest.run("mv /lib/firmware/amdgpu /lib/firmware/hidden && "
              f"insmod /modules/fakegpu.ko {machine.fakegpu_parameters} && "
              f"insmod /modules/amdgpu.ko {machine.amdgpu_parameters}")
    assert "Fatal error during GPU init" in node.kernel_log()

    def check():
        return json.loads(guest.run("wavegauge check --format=json", check=False))

    node.serve()
    assert not guest.succeeds("wavegauge doctor")
    assert check()["verdict"] in ("unknown", "critical")
    guest.run("sleep 60")
    node.wait_for(lambda: check()["verdict"] == "critical", "the verdict")
    assert (gpu, "gpu_unbound") in {(each["gpu"], each["finding"]) for each in check()["findings"]}
    assert node.scrape().value("wavegauge_gpu_healthy", gpu=gpu) == 0

    guest.run("mv /lib/firmware/hidden /lib/firmware/amdgpu && "
              f"echo {gpu} >/sys/bus/pci/drivers/amdgpu/bind")
    node.wait_for(lambda: node.scrape().value("wavegauge_gpu_healthy", gpu=gpu) == 1, "recovery")
    assert check()["verdict"] == "ok"
