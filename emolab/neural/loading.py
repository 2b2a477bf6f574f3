"""Loading a checkpoint with transformers, without running any code that comes with it."""

import contextlib
import os
import pickle
from collections.abc import Iterator
from typing import Any

import torch
import transformers

from emolab.errors import UserError
from emolab.neural.checkpoints import Checkpoint, disable_progress_thread

LOCAL_FILES_AND_NO_CODE = {"local_files_only": True, "trust_remote_code": False}
#: Weights that a checkpoint may lack, because they are used only in pretraining.
PRETRAINING_WEIGHTS = ("masked_spec_embed", "pooler.dense.weight", "pooler.dense.bias")


def load_processor(loader: Any, checkpoint: Checkpoint) -> Any:
    """A feature extractor or a tokenizer. `loader` is its class in transformers."""
    with _loading(checkpoint):
        return loader.from_pretrained(checkpoint.folder, **LOCAL_FILES_AND_NO_CODE)


def load_network(
    loader: Any, checkpoint: Checkpoint, precision: str = "float32", **options: Any
) -> Any:
    """A model in evaluation mode, on the CPU. `loader` is its class in transformers."""
    # Naming the attention keeps a config from asking for a kernel from the hub, which is code.
    options = {"attn_implementation": "eager"} | options
    with _loading(checkpoint):
        model, report = loader.from_pretrained(
            checkpoint.folder,
            dtype=torch.bfloat16 if precision == "bfloat16" else torch.float32,
            weights_only=True,  # so that no code in a pytorch_model.bin runs
            output_loading_info=True,
            **options,
            **LOCAL_FILES_AND_NO_CODE,
        )
    # transformers would fill the gaps with random numbers.
    if missing := [key for key in report["missing_keys"] if not key.endswith(PRETRAINING_WEIGHTS)]:
        raise UserError(f"The model in {checkpoint.folder} lacks weights, such as {min(missing)}.")
    return model


@contextlib.contextmanager
def _loading(checkpoint: Checkpoint) -> Iterator[None]:
    # The report of unused weights, such as a decoder's, would only alarm the user.
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    disable_progress_thread()
    # transformers does not wait for its loading threads to end, and workers are forked next.
    os.environ.setdefault("HF_DEACTIVATE_ASYNC_LOAD", "1")
    problem = f"The model in {checkpoint.folder} cannot be loaded"
    try:
        yield
    except pickle.UnpicklingError as error:
        raise UserError(
            f"{problem}: its weights file is damaged, is in an old format that torch cannot read "
            "safely, or holds objects other than tensors."
        ) from error
    except Exception as error:  # a damaged file can raise almost any error
        raise UserError(f"{problem}: {error}") from error
