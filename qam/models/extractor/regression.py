"""Logistic regression with a ridge penalty. Unlike scikit-learn's, it accepts data in which a class never occurs."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional


def fit_logits(logits: Callable[[Tensor], Tensor], chosen: Tensor, penalty: float, start: Tensor) -> Tensor:
    """Weights w for P(class) = softmax(logits(w)), given each example's class.

    The penalty pulls the weights towards `start`, so with little data they stay there.
    """
    weights = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([weights], max_iter=300, history_size=20, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        total = functional.cross_entropy(logits(weights), chosen, reduction="sum")
        mean = (total + penalty / 2 * (weights - start).square().sum()) / max(1, len(chosen))
        mean.backward()
        return mean

    with torch.enable_grad():
        optimizer.step(loss)
    return weights.detach()


def fit_choice(features: Tensor, chosen: Tensor, penalty: float, start: Tensor | None = None) -> Tensor:
    """Weights w for P(class) = softmax(features @ w), given [examples, classes, features]."""
    return fit_logits(features.matmul, chosen, penalty, torch.zeros(features.shape[2]) if start is None else start)


def fit_binary(features: Tensor, yes: Tensor, penalty: float, start: Tensor | None = None) -> Tensor:
    """Weights w for P(yes) = sigmoid(features @ w), given [examples, features]."""
    return fit_choice(torch.stack([torch.zeros_like(features), features], 1), yes.long(), penalty, start)
