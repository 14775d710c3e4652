"""The model that the rows move. Each process makes the same weights from one seed."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

Tensors = dict[str, torch.Tensor]
VOCABULARY = 32000


@dataclass(frozen=True)
class Workload:
    folder: Path
    device: torch.device
    width: int
    layers: int

    @property
    def checkpoint(self) -> Path:
        """Saved by the safetensors package."""
        return self.folder / "model"

    @property
    def own_checkpoint(self) -> Path:
        """Saved by seam."""
        return self.folder / "own"

    @property
    def files(self) -> list[str]:
        return sorted(map(str, self.checkpoint.glob("*.safetensors")))

    @property
    def inner_width(self) -> int:
        return self.width * 11 // 4

    def random(self, shapes: dict[str, tuple[int, ...]]) -> Tensors:
        torch.manual_seed(1)
        return {
            name: torch.empty(shape, dtype=torch.bfloat16, device=self.device).normal_(
                1 if len(shape) == 1 else 0, 0.02
            )
            for name, shape in shapes.items()
        }

    def weights(self) -> Tensors:
        """Those of a Llama, in bfloat16."""
        width, inner = self.width, self.inner_width
        layer: dict[str, tuple[int, ...]]
        layer = {f"self_attn.{each}_proj": (width, width) for each in "qkvo"}
        layer |= {"mlp.gate_proj": (inner, width), "mlp.up_proj": (inner, width)}
        layer |= {"mlp.down_proj": (width, inner)}
        layer |= {"input_layernorm": (width,), "post_attention_layernorm": (width,)}
        shapes: dict[str, tuple[int, ...]] = {"model.embed_tokens": (VOCABULARY, width)}
        for index in range(self.layers):
            shapes |= {f"model.layers.{index}.{name}": shape for name, shape in layer.items()}
        shapes |= {"model.norm": (width,), "lm_head": (VOCABULARY, width)}
        return self.random({f"{name}.weight": shape for name, shape in shapes.items()})

    def empty_model(self) -> Any:
        """That Llama, on the meta device."""
        from transformers import AutoModelForCausalLM, LlamaConfig

        config = LlamaConfig.from_dict(
            {
                "vocab_size": VOCABULARY,
                "hidden_size": self.width,
                "intermediate_size": self.inner_width,
                "num_hidden_layers": self.layers,
                "num_attention_heads": 16,
                "use_cache": False,
            }
        )
        build: Any = AutoModelForCausalLM.from_config
        with torch.device("meta"):
            return build(config, dtype=torch.bfloat16).eval()
