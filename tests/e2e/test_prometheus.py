"""The five scheduler signals, from the demo node to a real Prometheus."""

import pytest

from harness import Metrics, Prometheus, require_tool, run

SIGNALS = {
    "waves per PASID": 'sum by (pasid) (wavegauge_process_waves_in_flight{pasid!=""}) > 0',
    "mean waves": "rate(wavegauge_wave_seconds_total[1m]) > 0",
    "HQD occupancy":
        'wavegauge_hqd_slots_occupied / ignoring (type) wavegauge_queue_slots{type="compute"} > 0',
    "SDMA time": "rate(wavegauge_process_sdma_seconds_total[1m]) > 0",
    "IQ waits": 'wavegauge_iq_wait_setting{wait="sch_wave"} > 0',
    "PTL state": "wavegauge_ptl_state == 1",
}


@pytest.fixture(scope="module")
def prometheus(demo):
    with Prometheus(demo) as started:
        yield started


@pytest.mark.parametrize("signal", SIGNALS)
def test_a_query_returns_the_signal(prometheus, signal):
    assert prometheus.wait_for(SIGNALS[signal])


def test_prometheus_takes_every_sample(prometheus):
    assert prometheus.wait_for("wavegauge_gpus")[0].value == 8
    own = Metrics(prometheus.get("/metrics").text)
    for fault in ("duplicate_timestamp", "out_of_order", "out_of_bounds"):
        assert own.value(f"prometheus_target_scrapes_sample_{fault}_total") == 0


def test_promtool_finds_nothing_and_no_series_is_repeated(demo):
    result = run(require_tool("promtool"), "check", "metrics", input=demo.metrics().text)
    assert result.stdout + result.stderr == ""
