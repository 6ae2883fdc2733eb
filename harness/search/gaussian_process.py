"""Gaussian process regression in NumPy. Optuna's own needs PyTorch, and gives every observation independent noise."""

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular
from scipy.optimize import minimize

MOST_FITTED = 100  # Observations that the kernel's parameters are fitted to. All of them inform predictions.
FIT_STEPS = 12
LENGTH, LENGTH_LOG_DEVIATION = 1.0, 0.8  # What a length is expected to be, and the deviation of its log.
SLOPE = 0.3  # The variance of the linear trend along each input.
NOISE_LOG_DEVIATION = 0.7


def _distances(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Euclidean distances times √5, as the Matérn 5/2 kernel takes them."""
    squares = (left**2).sum(1)[:, None] + (right**2).sum(1) - 2 * left @ right.T
    return np.sqrt(5 * np.maximum(squares, 0))


def _trend(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return 1 + SLOPE * (left - 0.5) @ (right - 0.5).T


class GaussianProcess:
    """A linear trend, plus a Matérn 5/2 kernel with a length for each input, plus noise.

    Args:
        inputs: (observations, features), each feature about 0 to 1, the most telling observations first.
        targets: (observations,), about 0 ± 1.
        noise: The expected deviation of the noise, which the fit adjusts.
        trials: Which trial each observation is of. Those of one trial share part of their noise: its seed's luck.
    """

    def __init__(self, inputs: np.ndarray, targets: np.ndarray, noise: float, trials: np.ndarray | None = None) -> None:
        self.inputs = inputs
        same_trial = np.eye(len(inputs)) if trials is None else (trials[:, None] == trials).astype(float)
        fitted = slice(MOST_FITTED)
        found = np.exp(_fit(inputs[fitted], targets[fitted], same_trial[fitted, fitted], noise))
        self.lengths = found[:-3]
        self.signal, shared, own = found[-3:] ** 2
        self.noise = shared + own  # The variance of one observation.
        covariance = self.kernel(inputs, inputs) + shared * same_trial + own * np.eye(len(inputs))
        self._factor = cholesky(covariance, lower=True, check_finite=False)
        self._whitened = solve_triangular(self._factor, targets, lower=True, check_finite=False)

    def kernel(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        distances = _distances(left / self.lengths, right / self.lengths)
        return self.signal * (1 + distances + distances**2 / 3) * np.exp(-distances) + _trend(left, right)

    def predict(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the deviation of the noise-free value at each point."""
        explained = self._explained(points)
        variance = self.signal + 1 + SLOPE * ((points - 0.5) ** 2).sum(1) - (explained**2).sum(0)
        return explained.T @ self._whitened, np.sqrt(np.maximum(variance, 1e-12))

    def covariance(self, points: np.ndarray) -> np.ndarray:
        explained = self._explained(points)
        return self.kernel(points, points) - explained.T @ explained

    def expect(self, points: np.ndarray) -> None:
        """Take these points as observed at their predicted mean, which leaves less to learn near them."""
        corner = cholesky(self.covariance(points) + self.noise * np.eye(len(points)), lower=True)
        above = np.zeros((len(self.inputs), len(points)))
        self._factor = np.block([[self._factor, above], [self._explained(points).T, corner]])
        self._whitened = np.concatenate([self._whitened, np.zeros(len(points))])
        self.inputs = np.vstack([self.inputs, points])

    def _explained(self, points: np.ndarray) -> np.ndarray:
        return solve_triangular(self._factor, self.kernel(points, self.inputs).T, lower=True, check_finite=False)


def _fit(inputs: np.ndarray, targets: np.ndarray, same_trial: np.ndarray, noise: float) -> np.ndarray:
    """The most probable logs of the lengths, and of the deviations of the signal, the shared and the own noise."""
    features = inputs.shape[1]
    prior = np.log([LENGTH] * features + [1.0, noise, noise / 2])
    deviations = np.array([LENGTH_LOG_DEVIATION] * features + [0.7, NOISE_LOG_DEVIATION, NOISE_LOG_DEVIATION])
    trend, identity = _trend(inputs, inputs), np.eye(len(inputs))

    def loss(shift: np.ndarray) -> tuple[float, np.ndarray]:
        """The negative log posterior and its gradient: Rasmussen and Williams, equations 5.8 and 5.9."""
        values = np.exp(prior + deviations * shift)
        scaled = inputs / values[:-3]
        signal, shared, own = values[-3:] ** 2
        distances = _distances(scaled, scaled)
        decay = signal * np.exp(-distances)
        matern = (1 + distances + distances**2 / 3) * decay
        factor = cholesky(matern + trend + shared * same_trial + own * identity, lower=True, check_finite=False)
        weights = cho_solve((factor, True), targets, check_finite=False)
        lower = lapack.dpotri(factor, lower=True)[0]
        residual = lower + lower.T - lower * identity - np.outer(weights, weights)
        pull = residual * (5 / 3) * (1 + distances) * decay
        by_length = pull.sum(1) @ scaled**2 - (scaled * (pull @ scaled)).sum(0)
        by_deviation = [np.vdot(residual, matern), shared * np.vdot(residual, same_trial), own * np.trace(residual)]
        value = targets @ weights / 2 + np.log(np.diag(factor)).sum() + shift @ shift / 2
        return value, deviations * np.concatenate([by_length, by_deviation]) + shift

    options = {"maxiter": FIT_STEPS, "ftol": 1e-3}
    bounds = [(-4.0, 4.0)] * len(prior)
    found = minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return prior + deviations * found.x
