"""The node under real frames at 20 Hz, with its default settings and a fault every 50 frames.

It depends on speed, so it runs only when named, on a quiet machine:

    scripts/run pytest -s test/ros/soak.py                   # 10,000 frames, about nine minutes
    SOAK_FRAMES=1000 scripts/run pytest -s test/ros/soak.py
"""

import itertools
import math
import os
import time
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import psutil
from rcl_interfaces.srv import SetParametersAtomically
from rclpy.parameter import Parameter
from ros.rig import cloud_of
from ros.test_node_clouds import LAYOUTS, laid_out
from ros.test_node_publishers import restart
from shared_data import DATA, needs_data

from pcc_ros.io.kitti import read_kitti
from pcc_ros.io.stamps import SECOND, stamp_of
from pcc_ros.ros.conversions import detections_message

FRAMES, RATE = int(os.environ.get("SOAK_FRAMES", 10_000)), int(os.environ.get("SOAK_RATE", 20))
FAULT_EVERY = 50
UNANSWERED = ("no z", "cut off", "no detections", "no TF", "other clock")
CHANGED = ("empty cloud", "NaN box", "numeric labels", "500 boxes")
HARMLESS = ("late boxes", "near stamp", "big-endian", "jump back", "restart", "bad parameter")


def messages(frame, fault):
    if fault == "empty cloud":
        frame = replace(frame, points=frame.points[:0], records=None)
    elif fault == "NaN box":
        frame = replace(frame, boxes=frame.boxes * math.nan)
    elif fault == "numeric labels":
        frame = replace(frame, labels=["7"] * len(frame.boxes))
    elif fault == "500 boxes":
        boxes = np.resize(frame.boxes, (500, frame.boxes.shape[1]))
        frame = replace(frame, boxes=boxes, labels=["car"] * 500, ids=frame.ids[:1] * 500, scores=())
    cloud = laid_out(frame, **LAYOUTS[fault])[1] if fault in LAYOUTS else cloud_of(frame)
    if fault == "no z":
        cloud.fields = cloud.fields[:2]
    elif fault == "cut off":
        cloud.data = cloud.data[:-9]
    stamp = frame.stamp + {"other clock": 10**6 * SECOND, "near stamp": 2_000_000}.get(fault, 0)
    return cloud, detections_message(
        replace(frame, stamp=stamp, frame_id="void" if fault == "no TF" else frame.frame_id)
    )


@needs_data
def test_soak(new_rig):
    sources = list(read_kitti(DATA / "kitti_raw").frames)
    rig = new_rig(["objects"])
    node = psutil.Process(rig.start({}).process.pid)
    rig.connect()
    sizes = [[item.cloud.width for item in rig.exchange(rig.fresh(source))] for source in sources]
    rig.inbox["objects"].clear()

    faults = itertools.cycle(UNANSWERED + CHANGED + HARMLESS)
    warm_up = min(FAULT_EVERY * len(UNANSWERED + CHANGED + HARMLESS) * 2, FRAMES // 2)
    owed, held, wrong, latencies, memory = {}, {}, [], defaultdict(list), []

    def check_answers():
        while rig.inbox["objects"]:
            message, received = rig.inbox["objects"].popleft()
            number = int(message.objects[0].id)
            stamp, fault, sent = owed.pop(number, (None, "unexpected", received))
            same_points = [item.cloud.width for item in message.objects] == sizes[number % len(sources)]
            if stamp_of(message) != stamp or not (same_points or fault in CHANGED):
                wrong.append((number, fault))
            latencies[fault or "good"].append(received - sent)

    stamp, due = 1000 * SECOND, time.monotonic()
    for number in range(FRAMES):
        fault = next(faults) if number % FAULT_EVERY == FAULT_EVERY // 2 else ""
        stamp += -30 * SECOND if fault == "jump back" else SECOND // RATE
        if fault == "restart":
            rig.spin_until(lambda: not owed or check_answers(), 1)
            restart(rig, "points")
        elif fault == "bad parameter":
            rig.request(SetParametersAtomically, parameters=[Parameter("device", value=3).to_parameter_msg()])
        source = sources[number % len(sources)]
        cloud, detections = messages(replace(source, stamp=stamp, ids=[str(number)] * len(source.boxes)), fault)
        due = max(due + 1 / RATE, time.monotonic())
        rig.spin_until(check_answers, due - time.monotonic())
        if fault not in UNANSWERED:
            owed[number] = stamp, fault, time.monotonic()
        rig.publishers["points"].publish(cloud)
        if fault != "no detections":
            held.setdefault(number + (round(0.3 * RATE) if fault == "late boxes" else 0), []).append(detections)
        for message in held.pop(number, []):
            rig.publishers["detections"].publish(message)
        if number >= warm_up and number % 10 == 0:
            memory.append(node.memory_info().rss / 1e6)
    rig.spin_until(lambda: check_answers() or not owed, 5)

    tenth = max(len(memory) // 10, 1)
    first, last = np.median(memory[:tenth]), np.median(memory[-tenth:])
    median, high = 1000 * np.percentile(np.concatenate(list(latencies.values())), [50, 99])
    print(f"\n{FRAMES} frames at {RATE} Hz: {len(owed)} lost, {len(wrong)} wrongly paired")
    print(f"latency {median:.1f} ms median, {high:.1f} ms at the 99th percentile; memory {first:.0f} to {last:.0f} MB")
    print("slowest, ms:", {fault: round(1000 * max(seconds)) for fault, seconds in latencies.items()})
    print(rig.counts())
    assert not wrong
    assert not Counter(fault or "good" for _, fault, _ in owed.values())
    assert last < 1.05 * first
