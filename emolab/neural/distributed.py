"""Data-parallel training in several processes, one for each GPU, through accelerate.

The processes are started for each fit, so the rest of a run needs no launcher. They meet through a
file and talk over the loopback interface.
"""

import functools
import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from emolab._runtime import progress
from emolab._runtime.capacity import scratch_folder
from emolab._runtime.parallel import POLL_SECONDS
from emolab.errors import UserError, import_extra
from emolab.neural.devices import VARIABLE
from emolab.neural.jobs import Job, Trained

LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"


def train_in_processes(job: Job, processes: int) -> Trained:
    with tempfile.TemporaryDirectory(prefix="training-", dir=scratch_folder()) as name:
        folder = Path(name)
        (folder / "job").write_bytes(pickle.dumps(job))
        (folder / "progress").touch()
        workers = [_start(folder, rank, processes, job.device) for rank in range(processes)]
        try:
            # When one fails, the others would wait for it forever.
            while None in (codes := [worker.poll() for worker in workers]) and not any(codes):
                time.sleep(POLL_SECONDS)
                progress.advance(float((folder / "progress").read_text() or 0))
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
        for message in folder.glob("error-*"):
            raise UserError(message.read_text("utf-8"))
        if any(codes):
            raise UserError("A training process died. If it ran out of memory, use fewer of them.")
        return pickle.loads((folder / "result").read_bytes())


def _start(folder: Path, rank: int, processes: int, device: str) -> subprocess.Popen:
    variables = {
        **dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank)),
        **dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(processes)),
        **dict.fromkeys(("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"), LOOPBACK),
        "MASTER_ADDR": "127.0.0.1",
        "OMP_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),  # a user's head must be importable
        VARIABLE: device,
    }
    command = [sys.executable, "-m", __name__, str(folder), str(os.getpid())]
    return subprocess.Popen(command, env=os.environ | variables)


def _work(folder: Path, parent: int) -> None:
    import torch

    from emolab.neural.training import train

    job = pickle.loads((folder / "job").read_bytes())
    rank, on_cpu = int(os.environ["RANK"]), job.device == "cpu"
    torch.distributed.init_process_group(
        "gloo" if on_cpu else "nccl",
        (folder / "rendezvous").as_uri(),
        world_size=int(os.environ["WORLD_SIZE"]),
        rank=rank,
    )
    accelerator = import_extra("accelerate", extra="neural").Accelerator(cpu=on_cpu)
    try:
        with progress.reporting_to(functools.partial(_report, folder, parent)):
            result = train(job, accelerator)
    except UserError as error:
        (folder / f"error-{rank}").write_text(str(error), "utf-8")
        sys.exit(1)
    if accelerator.is_main_process:
        (folder / "result").write_bytes(pickle.dumps(result))
    torch.distributed.destroy_process_group()


def _report(folder: Path, parent: int, share: float) -> None:
    if os.getppid() != parent:  # the run was killed, and nobody waits for the result
        sys.exit(1)
    if os.environ["RANK"] == "0":
        (folder / "progress").write_text(f"{share:.4f}")


if __name__ == "__main__":
    _work(Path(sys.argv[1]), int(sys.argv[2]))
