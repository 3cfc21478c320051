import pytest
import torch
from transformers import AutoModel

from finreason.modeling.shared_prefix import hidden_states


@pytest.mark.parametrize("shared", [0, 1, 7, 12])
def test_states_and_gradients_equal_those_of_separate_rows(tiny_model, shared):
    torch.manual_seed(0)
    ids = torch.randint(2, 500, (3, 12))
    ids[:, :shared] = ids[0, :shared]
    direction = torch.randn(3, 12, 64)
    plain, sharing = (AutoModel.from_pretrained(tiny_model.id, dtype=torch.float32) for _ in range(2))
    lengths = []
    sharing.norm.register_forward_hook(lambda layer, inputs, output: lengths.append(output.shape[:2]))
    results = []
    for model, states in ((plain, plain(ids).last_hidden_state), (sharing, hidden_states(sharing, ids))):
        (states * direction).mean().backward()
        results.append([states, *(weight.grad for weight in model.parameters())])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    assert lengths == [(1, shared + 3 * (12 - shared))]
