"""The training loop: AdamW with weight averaging, early stopping, and checkpoints.

The learning rate is constant after a warm-up, and the result is an average of the recent weights.
So any epoch can be the last, and no schedule has to know the number of epochs.
"""

import contextlib
import functools
import itertools
import math
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import pad

from emolab._runtime.files import atomic_write
from emolab._runtime.parallel import on_threads
from emolab._runtime.progress import part, tracked, untracked
from emolab.errors import UserError
from emolab.neural.encoder import padding_mask
from emolab.neural.execution import explaining_out_of_memory, one_thread
from emolab.neural.jobs import Job, Objective, Trained
from emolab.neural.networks import Network, Trunk

#: The learning rate rises during the first epoch, or this many steps if that is less.
MAX_WARM_UP_STEPS = 200
MAX_GRADIENT_NORM = 1.0
STANDARDISATION_CLIPS = 256
#: A smaller fall of the validation loss is not worth more epochs.
MIN_IMPROVEMENT = 1e-3
#: Polynomial-decay averaging (Shamir and Zhang, 2013): step t has the weight t to this power.
AVERAGING_POWER = 3
#: On a CPU, a batch goes through the encoder in groups of similar length, of up to this many
#: frames. That saves most of the padding, and threads can share them without changing any result.
CPU_GROUP_FRAMES = 640
#: After an epoch that is so short that saving would add more than this share, nothing is saved.
MAX_CHECKPOINT_SHARE = 0.1


def train(job: Job, accelerator: Any = None) -> Trained:
    """With accelerate's `accelerator`, this is one of several processes that share each batch."""
    refits = job.refit and len(job.validation_rows) > 0
    with (
        one_thread(),
        torch.random.fork_rng(devices=[]),
        explaining_out_of_memory(job.device, job.memory_advice),
    ):
        with part(0, 0.6 if refits else 1):
            first = Trainer(job, "first", job.train_rows, job.validation_rows, accelerator)
            result = first.run(job.epochs)
        if not refits:
            return result
        del first
        result.weights.clear()
        with part(0.6, 1):
            rows = np.union1d(job.train_rows, job.validation_rows)
            final = Trainer(job, "refit", rows, rows[:0], accelerator).run(result.best_epoch)
        return result._replace(weights=final.weights)


class Encoded(NamedTuple):
    """A batch as the head reads it, sorted by length."""

    frames: torch.Tensor
    mask: torch.Tensor
    #: The position that each clip had before sorting.
    order: np.ndarray
    #: For each group of clips: the trunk's output, and its detached copy that is part of `frames`.
    groups: list[tuple[torch.Tensor, torch.Tensor]]


class Trainer:
    def __init__(
        self, job: Job, phase: str, rows: np.ndarray, validation_rows: np.ndarray, accelerator: Any
    ) -> None:
        self.job, self.rows, self.validation_rows = job, rows, validation_rows
        self.steps_per_epoch = max(1, len(rows) // job.batch_size)
        self.accelerator = accelerator
        self.rank = accelerator.process_index if accelerator else 0
        self.processes = accelerator.num_processes if accelerator else 1
        self.device = accelerator.device if accelerator else torch.device(job.device)
        self.checkpoint = Checkpoint(job.checkpoints and job.checkpoints / f"{phase}.pt", self.rank)

        torch.manual_seed(job.seed)
        self.network: Network = job.build_network().to(self.device)
        self.head_parameters = _trainable(self.network.head)
        self.trunk_parameters = _trainable(self.network.trunk)
        self.learning_rates = (job.learning_rate, job.trunk_learning_rate)
        groups = [{"params": self.head_parameters}, {"params": self.trunk_parameters}]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=job.weight_decay, fused=True)
        #: All but the network and the optimizer that a checkpoint must hold.
        self.state: dict[str, Any] = {
            "step": 0,
            "history": [],
            "average": {},
            "best": {"epoch": 0, "loss": math.inf, "scales": None},
        }

    def run(self, epochs: int) -> Trained:
        self._resume()
        history = self.state["history"]
        for epoch in tracked(range(len(history) + 1, epochs + 1)):
            if epoch - self.state["best"]["epoch"] > self.job.patience:
                break
            history.append({"train_loss": self._train_epoch(epoch)})
            self._validate(epoch)
            if self.checkpoint.is_due():
                current, adam = self.network.learned_tensors(), self.optimizer.state_dict()
                self.checkpoint.save(self.state | {"weights": current, "adam": adam})
        best = self.state["best"]
        self.checkpoint.save({"history": history, "best": best})
        weights = {name: tensor.cpu().numpy() for name, tensor in best["weights"].items()}
        scales = None if best["scales"] is None else np.array(best["scales"])
        return Trained(weights, scales, best["epoch"], history)

    def _resume(self) -> None:
        saved = self.checkpoint.load(self.device)
        if "weights" in saved:
            self.network.load_learned(saved.pop("weights"))
            self.optimizer.load_state_dict(saved.pop("adam"))
        if not saved:
            self._standardise()
            self.state["average"] = self._copy_of_weights()
        self.state |= saved

    @torch.no_grad()
    def _standardise(self) -> None:
        rows = np.random.default_rng(self.job.seed).permutation(self.rows)[:STANDARDISATION_CLIPS]
        means = []
        for start in range(0, len(rows), self.job.batch_size):
            with untracked():
                batch = rows[start : start + self.job.batch_size]
                frames, mask, *_ = self._encode([self.job.inputs.load(row) for row in batch])
            means.append(torch.einsum("bltw,bt->blw", frames, mask / mask.sum(1, keepdim=True)))
        self.network.standardise_like(torch.cat(means))

    def _train_epoch(self, epoch: int) -> float:
        # Each epoch has seeds of its own, so a resumed run needs no generator's state.
        random = np.random.default_rng([self.job.seed, epoch])
        torch.manual_seed(int(random.integers(2**31)) + self.rank)
        self.network.head.train()
        batches = np.array_split(random.permutation(self.rows), self.steps_per_epoch)
        losses = []
        for batch in tracked(batches):
            with untracked():
                losses.append(self._train_step(batch, epoch))
        return float(np.mean(losses))

    def _train_step(self, batch: np.ndarray, epoch: int) -> float:
        def draw(row: int) -> np.ndarray:
            return self.job.inputs.draw(row, np.random.default_rng([self.job.seed, epoch, row]))

        positions = np.arange(len(batch))[self.rank :: self.processes]
        frames, mask, order, groups = self._encode([*on_threads(draw, batch[positions].tolist())])
        outputs = self._gather(self.network.run_head(frames, mask), positions[order], len(batch))
        loss = torch.stack([objective_loss(t, outputs, batch) for t in self.job.objectives]).sum()
        gradients = self._gradients(loss, groups)
        parameters = [*self.head_parameters, *self.trunk_parameters]
        for parameter, gradient in zip(parameters, gradients, strict=True):
            parameter.grad = self._sum_over_processes(gradient.contiguous())
        norm = torch.nn.utils.clip_grad_norm_(parameters, MAX_GRADIENT_NORM)
        if not torch.isfinite(loss + norm):
            raise UserError(
                f"The loss or its gradient is not finite in epoch {epoch}. Lower the learner's "
                "learning rate. With a head of your own, check that it uses the mask."
            )
        self._update_weights()
        return loss.item()

    def _encode(self, clips: list[np.ndarray]) -> Encoded:
        lengths = np.array([clip.shape[1] for clip in clips])
        order = np.argsort(lengths, kind="stable")
        mask = padding_mask(lengths[order].tolist(), self.device)
        clips = [clips[position] for position in order]
        if not self.network.trunk:
            return Encoded(to_batch(clips, self.device)[0], mask, order, [])
        budget = CPU_GROUP_FRAMES if self.device.type == "cpu" else math.inf
        run_trunk = functools.partial(self._run_trunk, self.network.trunk, torch.is_grad_enabled())
        encoded = on_threads(
            run_trunk, [clips[group] for group in length_groups(lengths[order], budget)]
        )
        groups = [(output, output.detach().requires_grad_()) for output in encoded]
        frames = [pad(copy, (0, 0, 0, mask.shape[1] - copy.shape[2])) for _, copy in groups]
        return Encoded(torch.cat(frames), mask, order, groups)

    def _run_trunk(
        self, trunk: Trunk, with_gradients: bool, clips: list[np.ndarray]
    ) -> torch.Tensor:
        # Both of these modes belong to a thread.
        autocast = torch.autocast(self.device.type, torch.bfloat16, self.job.mixed_precision)
        with torch.set_grad_enabled(with_gradients), autocast:
            return trunk(*to_batch(clips, self.device))

    def _gradients(self, loss: torch.Tensor, groups: list[tuple]) -> list[torch.Tensor]:
        """For the head's parameters and then the trunk's, whose groups run in threads."""
        gradient = functools.partial(torch.autograd.grad, materialize_grads=True)
        of_head = gradient(loss, [*self.head_parameters, *(copy for _, copy in groups)])
        count = len(self.head_parameters)

        def of_group(number: int) -> tuple[torch.Tensor, ...]:
            return gradient(groups[number][0], self.trunk_parameters, of_head[count + number])

        of_trunk: Sequence[torch.Tensor] = []
        for gradients in on_threads(of_group, range(len(groups))):
            of_trunk = torch._foreach_add(of_trunk, gradients) if of_trunk else gradients
        return [*of_head[:count], *of_trunk]

    @torch.no_grad()
    def _update_weights(self) -> None:
        step = self.state["step"] = self.state["step"] + 1
        for group, rate in zip(self.optimizer.param_groups, self.learning_rates, strict=True):
            group["lr"] = rate * min(1, step / min(self.steps_per_epoch, MAX_WARM_UP_STEPS))
        self.optimizer.step()
        self.optimizer.zero_grad()
        current, average = self.network.learned_tensors(), self.state["average"]
        names = [name for name in current if current[name].is_floating_point()]
        share = (AVERAGING_POWER + 1) / (step + AVERAGING_POWER)
        torch._foreach_lerp_([average[n] for n in names], [current[n] for n in names], share)

    @torch.no_grad()
    def _validate(self, epoch: int) -> None:
        """Score the averaged weights, and keep them if they are the best so far."""
        if not len(self.validation_rows):
            self.state["best"] |= {"epoch": epoch, "weights": self.state["average"]}
            return
        current = self._copy_of_weights()
        self.network.load_learned(self.state["average"])
        self.network.head.eval()
        count = len(self.validation_rows)
        outputs = torch.zeros(count, self.network.outputs, device=self.device)
        positions = np.arange(count)[self.rank :: self.processes]
        for start in range(0, len(positions), self.job.batch_size):
            batch = positions[start : start + self.job.batch_size]
            with untracked():
                clips = [self.job.inputs.load(row) for row in self.validation_rows[batch]]
                frames, mask, order, _ = self._encode(clips)
            outputs[batch[order]] = self.network.run_head(frames, mask)
        result = self.job.validate(self._sum_over_processes(outputs).cpu().numpy().astype(float))
        self.state["history"][-1] |= {
            "validation_loss": result.loss,
            "validation_score": result.score,
        }
        if result.loss < self.state["best"]["loss"] - MIN_IMPROVEMENT:
            best = {"epoch": epoch, "loss": result.loss, "scales": result.scales.tolist()}
            self.state["best"] = best | {"weights": self._copy_of_weights()}
        self.network.load_learned(current)

    def _copy_of_weights(self) -> dict[str, torch.Tensor]:
        return {name: t.detach().clone() for name, t in self.network.learned_tensors().items()}

    def _gather(self, outputs: torch.Tensor, positions: np.ndarray, size: int) -> torch.Tensor:
        """The outputs for the whole batch in its order, with gradients for this process's rows."""
        index = torch.as_tensor(positions, device=self.device)
        placed = outputs.new_zeros(size, outputs.shape[1]).index_copy(0, index, outputs)
        return self._sum_over_processes(placed.detach()).index_copy(0, index, outputs)

    def _sum_over_processes(self, tensor: torch.Tensor) -> torch.Tensor:
        return self.accelerator.reduce(tensor, "sum") if self.accelerator else tensor


class Checkpoint:
    """A trainer's state in one file. A full disk costs only the ability to resume."""

    def __init__(self, file: Path | None, rank: int) -> None:
        self.file, self.writes, self.due = file, file is not None and rank == 0, 0.0

    def load(self, device: torch.device) -> dict[str, Any]:
        if self.file and self.file.is_file():
            with contextlib.suppress(Exception):  # a damaged file only means starting again
                return torch.load(self.file, device, weights_only=True)
        return {}

    def is_due(self) -> bool:
        return self.writes and time.monotonic() >= self.due

    def save(self, state: dict[str, Any]) -> None:
        if self.file and self.writes:
            started = time.monotonic()
            with contextlib.suppress(OSError, RuntimeError), atomic_write(self.file) as stream:
                torch.save(state, stream)
            self.due = started + (time.monotonic() - started) / MAX_CHECKPOINT_SHARE


def objective_loss(term: Objective, outputs: torch.Tensor, rows: np.ndarray) -> torch.Tensor:
    outputs = outputs[:, term.outputs]
    weights = outputs.new_tensor(term.weights[rows])
    if term.ratings is None:
        return term.importance * -(weights * outputs.log_softmax(1)).sum(1).mean()
    return term.importance * ccc_loss(outputs, outputs.new_tensor(term.ratings[rows]), weights)


def ccc_loss(outputs: torch.Tensor, ratings: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """The mean over the columns of 1 - CCC. A missing rating has the weight 0."""
    shares = weights / weights.sum(0).clamp_min(1e-12)
    x, y = (values - (shares * values).sum(0) for values in (outputs, ratings))
    squared_error = (shares * (outputs - ratings) ** 2).sum(0)
    covariance = (shares * x * y).sum(0)
    # The denominator of the CCC is the squared error plus twice the covariance.
    return (squared_error / (squared_error + 2 * covariance + 1e-6)).mean()


def length_groups(lengths: np.ndarray, budget: float) -> list[slice]:
    """Split ascending lengths into groups whose padded size is within the budget, if possible."""
    starts = [0] if len(lengths) else []
    for position, length in enumerate(lengths):
        if position > starts[-1] and (position - starts[-1] + 1) * length > budget:
            starts.append(position)
    return [slice(*ends) for ends in itertools.pairwise([*starts, len(lengths)])]


def to_batch(clips: list[np.ndarray], device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """The clips, padded with zeros to (batch, layers, frames, width), and their padding mask."""
    lengths = [clip.shape[1] for clip in clips]
    layers, _, width = clips[0].shape
    batch = np.zeros((len(clips), layers, max(lengths), width), clips[0].dtype)
    for padded, clip in zip(batch, clips, strict=True):
        padded[:, : clip.shape[1]] = clip
    tensor = torch.from_numpy(batch).to(device)
    return tensor.float() if tensor.is_floating_point() else tensor, padding_mask(lengths, device)


def _trainable(module: torch.nn.Module | None) -> list[torch.nn.Parameter]:
    return [p for p in module.parameters() if p.requires_grad] if module else []
