"""Ranking losses, each with its gradient in closed form: several times faster than autograd.

Scores are [clicks, candidates]. A click's target is on the diagonal, and the rest of its row are its negatives.
A candidate counts as many times as its `repeats` say, which is once for the batch's own targets.
Below, r is the target's score, r_j a negative's, and s_j the softmax of the negatives' scores.
"""

import math
from typing import Literal, NamedTuple

import numpy as np
import torch

from nextclick.recommenders.neural.training import fused_losses
from nextclick.recommenders.neural.training.fused_losses import TINY

LossName = Literal["cross-entropy", "bpr", "bpr-max", "top1", "top1-max"]
Activation = Literal["linear", "tanh", "elu"]


class Loss(NamedTuple):
    values: torch.Tensor  # [clicks]
    gradient: torch.Tensor  # of their sum, by the scores


class Objective(NamedTuple):
    loss: LossName = "cross-entropy"
    final_act: Activation = "linear"
    elu_param: float = 1.0
    bpreg: float = 0.0

    def __call__(self, scores: torch.Tensor, offsets: torch.Tensor, repeats: torch.Tensor) -> Loss:
        """`offsets` are for `cross-entropy` alone, and are added to each click's scores. It may overwrite `scores`."""
        if scores.is_cpu and (self.loss, self.final_act) == ("cross-entropy", "linear"):
            values = fused_losses.cross_entropy(scores.numpy().T, offsets.numpy(), repeats.numpy())
        elif scores.is_cpu and self.loss == "bpr-max" and self.final_act != "tanh":
            elu = np.float32(self.elu_param if self.final_act == "elu" else 0)
            values = fused_losses.bpr_max(scores.numpy().T, repeats.numpy(), elu, np.float32(self.bpreg))
        else:
            return self.portable(scores.add_(offsets) if self.loss == "cross-entropy" else scores, repeats)
        return Loss(torch.from_numpy(values), scores)

    def portable(self, scores: torch.Tensor, repeats: torch.Tensor) -> Loss:
        match self.final_act:
            case "linear":
                return self._of_activated(scores, repeats)
            case "tanh":
                activated = scores.tanh()
                slope = 1 - activated.square()
            case "elu":  # torch's own takes ten times as long, and its exp four times as long as its exp2
                curve = scores.clamp(max=0).mul_(math.log2(math.e)).exp2_()
                activated = scores.relu().add_(curve, alpha=self.elu_param).sub_(self.elu_param)
                slope = curve if self.elu_param == 1 else curve.where(scores > 0, curve * self.elu_param)
        values, gradient = self._of_activated(activated, repeats)
        return Loss(values, gradient.mul_(slope))

    def _of_activated(self, scores: torch.Tensor, repeats: torch.Tensor) -> Loss:
        match self.loss:
            case "cross-entropy":
                return cross_entropy(scores, repeats)
            case "bpr":
                return bpr(scores, repeats)
            case "bpr-max":
                return bpr_max(scores, repeats, self.bpreg)
            case "top1":
                return top1(scores, repeats)
            case "top1-max":
                return top1_max(scores, repeats)


def cross_entropy(scores: torch.Tensor, repeats: torch.Tensor) -> Loss:
    """-log of the target's share of the softmax over the whole row."""
    shares = _softmax(scores, repeats)
    values = -(shares.diagonal() + TINY).log()
    shares.diagonal().sub_(1)
    return Loss(values, shares)


def bpr(scores: torch.Tensor, repeats: torch.Tensor) -> Loss:
    """The mean of -log sigmoid(r - r_j)."""
    leads = _leads_over_target(scores)
    weights = repeats / (repeats.sum() - 1)
    gradient = leads.sigmoid().mul_(weights)
    gradient.diagonal().copy_(-gradient.sum(1))
    return Loss(torch.nn.functional.softplus(leads) @ weights, gradient)


def bpr_max(scores: torch.Tensor, repeats: torch.Tensor, bpreg: float) -> Loss:
    """-log(sum of s_j * sigmoid(r - r_j)) + bpreg * sum of s_j * r_j^2."""
    leads = _leads_over_target(scores)
    shares = _softmax(leads, repeats)
    wins = leads.neg_().sigmoid_()
    terms = shares * wins
    win = terms.sum(1, keepdim=True) + TINY
    pull = wins.mul_(terms).mul_(1 / win)
    penalty = torch.mul(shares, scores, out=terms).mul_(scores).sum(1, keepdim=True)
    gradient = terms.addcmul_(shares, scores, value=2).mul_(bpreg).addcmul_(shares, 1 - bpreg * penalty).sub_(pull)
    gradient.diagonal().copy_(pull.sum(1) - 1)
    return Loss((bpreg * penalty - win.log()).squeeze(1), gradient)


def top1(scores: torch.Tensor, repeats: torch.Tensor) -> Loss:
    """The mean of sigmoid(r_j - r) + sigmoid(r_j^2)."""
    weights = torch.empty_like(scores).copy_(repeats / (repeats.sum() - 1))
    weights.diagonal().zero_()
    return _weighted_top1(scores, _leads_over_target(scores), weights)[0]


def top1_max(scores: torch.Tensor, repeats: torch.Tensor) -> Loss:
    """The sum of s_j * (sigmoid(r_j - r) + sigmoid(r_j^2))."""
    leads = _leads_over_target(scores)
    shares = _softmax(leads, repeats)
    (values, gradient), terms = _weighted_top1(scores, leads, shares)
    return Loss(values, gradient.addcmul_(shares, terms.sub_(values[:, None])))


def _weighted_top1(scores: torch.Tensor, leads: torch.Tensor, weights: torch.Tensor) -> tuple[Loss, torch.Tensor]:
    """The loss with the weights held constant, and its terms. It overwrites `leads`."""
    defeats = leads.sigmoid_()
    sizes = scores.square().sigmoid_()
    terms = defeats + sizes
    gradient = _sigmoid_slope(defeats).mul_(weights)
    gradient.diagonal().copy_(-gradient.sum(1))
    gradient.addcmul_(_sigmoid_slope(sizes).mul_(scores), weights, value=2)
    return Loss((weights * terms).sum(1), gradient), terms


def _softmax(scores: torch.Tensor, repeats: torch.Tensor) -> torch.Tensor:
    """The result lies in memory as the scores of training do, candidate by candidate."""
    return (scores + repeats.log()).T.softmax(0).T


def _leads_over_target(scores: torch.Tensor) -> torch.Tensor:
    """r_j - r, and minus infinity for the target itself."""
    leads = scores - scores.diagonal()[:, None]
    leads.diagonal().fill_(-torch.inf)
    return leads


def _sigmoid_slope(outputs: torch.Tensor) -> torch.Tensor:
    return outputs.addcmul_(outputs, outputs, value=-1)
