from copy import deepcopy

import pytest
import torch

from pcc_ros.training import muon

SETTINGS = 0.01, 0.5, 0.9  # rate, weight decay, momentum


def moved(weight, optimiser, seed):
    before = weight.detach().clone()
    weight.grad = torch.randn(weight.shape, generator=torch.Generator().manual_seed(seed))
    optimiser.step()
    return weight.detach() - before


@pytest.mark.parametrize("bf16", [False, True])
@pytest.mark.parametrize("shape", [(16, 48), (64, 16)])
def test_it_goes_on_from_the_state_of_torchs_muon_with_the_same_steps(shape, bf16, monkeypatch):
    monkeypatch.setattr(muon, "has_bf16", lambda device: bf16)
    theirs = torch.nn.Parameter(torch.full(shape, 0.1))
    reference = torch.optim.Muon([theirs], *SETTINGS)
    moved(theirs, reference, 0)
    ours = deepcopy(theirs)
    optimiser = muon.Muon([ours], *SETTINGS)
    optimiser.load_state_dict(deepcopy(reference.state_dict()))
    for seed in (1, 2, 3):
        expected = moved(theirs, reference, seed)
        assert (moved(ours, optimiser, seed) - expected).norm() < 0.04 * expected.norm()


@pytest.mark.parametrize(("bf16", "expected"), [(False, torch.float32), (True, torch.bfloat16)])
def test_bf16_is_used_only_where_the_hardware_has_it(bf16, expected, monkeypatch):
    monkeypatch.setattr(muon, "has_bf16", lambda device: bf16)
    assert muon._orthogonalised(torch.eye(16)).dtype == expected
