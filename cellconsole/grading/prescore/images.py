"""A pretrained image model's description of how a clip ends."""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellconsole.util.errors import InputError, needs_extra
from cellconsole.util.files import file_hash

DEFAULT_MODEL = "facebook/dinov2-small"
_SIDE, _GRID = 224, 8
_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)  # ImageNet's.


class ImageModel:
    """It keeps where things are in the picture, since success is mostly a matter of place."""

    def __init__(self, name: str, *, download: bool) -> None:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        with needs_extra("prescore"):
            import torch
            import transformers
            from huggingface_hub import snapshot_download
        transformers.logging.disable_progress_bar()
        wanted = ["config.json", "*.safetensors"]
        try:
            folder = Path(
                name
                if Path(name).is_dir()
                else snapshot_download(name, allow_patterns=wanted, local_files_only=not download)
            )
            self._model = transformers.AutoModel.from_pretrained(
                folder, use_safetensors=True, local_files_only=True
            ).eval()
        except Exception as error:  # These libraries raise many kinds.
            remedy = "Check its name and the network." if download else "Give --download, or --model FOLDER."
            raise InputError(
                f"The model {name} cannot be loaded ({type(error).__name__}). {remedy}"
            ) from error
        self._torch = torch
        self.identity = (
            f"{name}, sha256 "
            f"{' '.join(file_hash(each)[:16] for each in sorted(folder.glob('*.safetensors')))}"
        )

    def describe(self, clip: Path) -> NDArray[np.float32]:
        """Raises OSError if the clip does not play."""
        from cellconsole.video.remux import last_frame

        picture = (last_frame(clip, _SIDE, _SIDE).astype(np.float32) / 255 - _MEAN) / _SPREAD
        with self._torch.inference_mode():
            found = self._model(
                pixel_values=self._torch.from_numpy(picture).permute(2, 0, 1)[None]
            ).last_hidden_state[0]
            if found.ndim == 2:  # A transformer's patches, after its summary tokens.
                side = int(len(found) ** 0.5)
                found = found[-side * side :].T.reshape(-1, side, side)
            return np.asarray(self._torch.nn.functional.adaptive_avg_pool2d(found, _GRID).flatten().numpy())
