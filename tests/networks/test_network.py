import numpy as np
import pytest
import torch

from spanloom.networks.encoders import BiLSTM
from spanloom.networks.heads import ChainHead
from spanloom.text.tagset import OUTSIDE, TagSet


@pytest.mark.parametrize("scheme", ["bio", "bioes"])
def test_gradient_check_with_partial_labels_and_weights(scheme):
    torch.manual_seed(0)
    head = ChainHead(1, TagSet(("X", "Y"), scheme)).double()
    for parameter in head.parameters():
        torch.nn.init.normal_(parameter)
    scores = torch.randn(3, 4, len(head.tagset), dtype=torch.float64, requires_grad=True)
    allowed = np.random.default_rng(0).random(scores.shape) < 0.5
    allowed[:, :, OUTSIDE] = True

    def loss(scores, *_):  # the check perturbs the head's own parameters in place
        return head.loss(scores, np.array([4, 2, 1]), allowed, np.array([1.0, 0.5, 3.0]))

    assert torch.autograd.gradcheck(loss, (scores, head.moves, head.start, head.end))


def test_moves_start_out_favouring_o_to_o():
    moves = ChainHead(4, TagSet(("X", "Y"))).chain().moves
    assert np.flatnonzero(moves == moves.max()).tolist() == [0]


def test_bilstm_equals_pytorch_on_each_row_alone_whatever_the_padding():
    torch.manual_seed(0)
    ours, reference = BiLSTM(3, 5), torch.nn.LSTM(3, 5, bidirectional=True)
    leftward = {f"{name}_reverse": value for name, value in ours.leftward.state_dict().items()}
    reference.load_state_dict(ours.rightward.state_dict() | leftward)
    inputs, lengths = torch.randn(6, 3, 3), [6, 1, 4]
    states = ours(inputs, torch.tensor(lengths))
    for row, length in enumerate(lengths):
        torch.testing.assert_close(states[:length, row], reference(inputs[:length, row])[0])
