"""A model's weights by name, in memory and on disk. Nothing is pickled."""

from collections.abc import Mapping
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from docxfer.support.errors import StoreError
from docxfer.support.files import replacing


def weights_of(model: nn.Module) -> dict[str, Tensor]:
    """The model's parameters by name. A tied parameter appears once."""
    return {name: parameter.detach() for name, parameter in model.named_parameters()}


def set_weights(model: nn.Module, weights: Mapping[str, Tensor]) -> None:
    own = weights_of(model)
    for name, weight in weights.items():
        own[name].copy_(weight)


def write_tensors(file: Path, tensors: Mapping[str, Tensor], note: str = "") -> None:
    with replacing(file) as temporary:
        temporary.touch()
        mode = temporary.stat().st_mode  # safetensors ignores the umask, so it is restored.
        contiguous = {name: tensor.contiguous() for name, tensor in tensors.items()}
        try:
            save_file(contiguous, temporary, {"note": note})
        except SafetensorError as error:
            raise OSError(str(error)) from error
        temporary.chmod(mode)


def read_tensors(file: Path, remedy: str) -> tuple[dict[str, Tensor], str]:
    try:
        with safe_open(file, "pt") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name) for name in names}, stored.metadata()["note"]
    except (OSError, SafetensorError, KeyError, TypeError) as error:
        raise StoreError(f"{file} is missing or damaged ({error}). {remedy}") from error
