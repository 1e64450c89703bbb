import json
import os
import signal
import socket
import subprocess
import sys

import pytest
import torch
from shared_data import ROOT
from training import toy_task
from training.toy_task import MUON, DoubleTask, Ellipsoids, ToyTask, toy_recipe

from pcc_ros.errors import InputError
from pcc_ros.models import load
from pcc_ros.models.checkpoints import read
from pcc_ros.training.loop import Trainer
from pcc_ros.training.processes import Processes
from pcc_ros.training.run_folder import CHECKPOINT_VERSION, best_epoch

ENVIRONMENT = os.environ | {"PYTHONPATH": str(ROOT), "OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": "lo"}


@pytest.fixture(autouse=True)
def one_thread():
    """As in the other processes: the order of a sum depends on the number of threads."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


def trainer(folder, task=None, task_name="toy", **changes):
    return Trainer(task or ToyTask(), toy_recipe(task=task_name, **changes), folder, Processes(torch.device("cpu")))


def assert_same_weights(a, b):
    torch.testing.assert_close(a.state_dict(), b.state_dict(), rtol=0, atol=0)


def test_a_killed_run_resumes_to_the_weights_of_an_unbroken_one(tmp_path):
    killed = subprocess.run([sys.executable, toy_task.__file__, "die", tmp_path / "killed"], env=ENVIRONMENT)
    assert killed.returncode == -signal.SIGKILL
    resumed, unbroken = trainer(tmp_path / "killed", **MUON), trainer(tmp_path / "unbroken", **MUON)
    assert len(resumed.history) == 1
    assert [e["train/loss"] for e in resumed.run()] == [e["train/loss"] for e in unbroken.run()]
    assert_same_weights(resumed.model, unbroken.model)


def test_a_vehicle_run_of_version_1_resumes_and_its_scores_stop_counting(tmp_path):
    trainer(tmp_path, epochs=1, task_name="compact").run()
    state = torch.load(tmp_path / "checkpoint.pt")
    state["history"][0]["validation/score"] = 0.0
    torch.save(state | {"version": 1}, tmp_path / "checkpoint.pt")
    resumed = trainer(tmp_path, epochs=2, task_name="compact")
    torch.testing.assert_close(resumed.model.state_dict(), state["model"], rtol=0, atol=0)
    resumed.run()
    assert load(tmp_path / "best.safetensors").card.notes["epoch"] == "2"
    assert best_epoch(trainer(tmp_path, epochs=2, task_name="compact").history)["epoch"] == 2


def test_two_processes_give_the_curve_of_one_with_their_whole_batch(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = ["-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    command = [sys.executable, *torchrun, toy_task.__file__, "frozen", tmp_path / "two"]
    subprocess.run(command, env=ENVIRONMENT, check=True, timeout=240)
    two = json.loads((tmp_path / "two/history.json").read_text())
    one = trainer(tmp_path / "one", DoubleTask(), freeze_batch_norm=True).run()
    for name in ("train/loss", "validation/score"):
        assert [epoch[name] for epoch in two] == pytest.approx([epoch[name] for epoch in one], rel=1e-8)


def test_the_best_epoch_is_kept_with_its_card_and_logged(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    class WorseAtTheEnd(ToyTask):
        validation = Ellipsoids(1)
        scores = iter([3.0, 1.0, 2.0])

        def validate(self, model, batch):
            return {"score": torch.tensor(next(self.scores))}

    history = trainer(tmp_path, WorseAtTheEnd(), precision="bf16", save_half=True).run()
    assert best_epoch(history)["epoch"] == 2
    card = load(tmp_path / "best.safetensors").card
    assert (card.notes["epoch"], card.labels, card.bank_name) == ("2", ("egg",), "eggs")
    assert load(tmp_path / "last.safetensors").card.notes["epoch"] == "3"
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("validation/score")
    assert [(event.step, event.value) for event in events] == [(1, 3), (2, 1), (3, 2)]


@pytest.mark.parametrize(
    ("precision", "hardware", "used"), [("bf16", True, True), ("bf16", False, False), ("auto", True, False)]
)
def test_a_cpu_trains_in_bf16_only_if_asked_and_able(tmp_path, monkeypatch, precision, hardware, used):
    class Watched(ToyTask):
        def objective(self, model, batch):
            assert torch.is_autocast_enabled("cpu") == (used and model.training)
            return super().objective(model, batch)

    monkeypatch.setattr("pcc_ros.training.loop.has_bf16", lambda device: hardware)
    assert len(trainer(tmp_path, Watched(), epochs=1, precision=precision).run()) == 1


def test_a_run_starts_from_another_and_never_overwrites_it(tmp_path):
    trainer(tmp_path / "first", epochs=1).run()
    best = tmp_path / "first/best.safetensors"
    assert_same_weights(trainer(tmp_path / "second", start_from=str(best)).model, read(best))
    with pytest.raises(InputError, match="another seed"):
        trainer(tmp_path / "first", seed=1)
    assert len(trainer(tmp_path / "first", epochs=2).run()) == 2

    checkpoint = tmp_path / "first/checkpoint.pt"
    torch.save({"version": CHECKPOINT_VERSION + 1}, checkpoint)
    with pytest.raises(InputError, match="newer pcc_ros"):
        trainer(tmp_path / "first")
    checkpoint.write_bytes(checkpoint.read_bytes()[:100])
    with pytest.raises(InputError, match="damaged"):
        trainer(tmp_path / "first")
    checkpoint.unlink()
    with pytest.raises(InputError, match="in use"):
        trainer(tmp_path / "first")


def test_a_step_whose_gradient_is_not_finite_is_skipped(tmp_path):
    class Spiky(ToyTask):
        factors = iter([1, torch.nan, 1, *[torch.inf] * 3])

        def objective(self, model, batch):
            return {"loss": super().objective(model, batch)["loss"] * (next(self.factors) if model.training else 1)}

    epochs = trainer(tmp_path, Spiky()).epochs()
    assert next(epochs)["skipped_steps"] == 1
    with pytest.raises(InputError, match="diverged in epoch 2"):
        next(epochs)
    assert load(tmp_path / "best.safetensors").card.notes["epoch"] == "1"
