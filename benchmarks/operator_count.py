"""How many operators a training step dispatches at Qwen3-4B's depth with NF4 weights, counted on a CPU.

The count doesn't depend on the width, so the model is narrow. It uses the attention that CUDA uses.
"""

import json
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import shapes
from torch.utils._python_dispatch import TorchDispatchMode

from pit_tui.models.attention import DenseTreeAttention
from pit_tui.models.hardware import Hardware
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.training.examples import Example
from pit_tui.training.trainer import Trainer

NARROW = {"hidden_size": 128, "intermediate_size": 128, "num_attention_heads": 2, "num_key_value_heads": 1}
TOKEN_COUNTS = 288, 2048


class OperatorCounter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.counts = Counter()

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        self.counts["views" if function.is_view else "kernels"] += 1
        self.counts["bitsandbytes"] += function.namespace == "bitsandbytes"
        return function(*arguments, **options or {})


def main():
    shapes.SHAPES["narrow"] = replace(shapes.SHAPES["Qwen3-4B"], **NARROW, vocab_size=4096)
    with (
        tempfile.TemporaryDirectory() as directory,
        patch("pit_tui.models.causal_lm.build_tree_attention", DenseTreeAttention),
    ):
        with patch.object(Hardware, "available_bytes", 0):  # so that the weights stay in NF4
            model_directory = shapes.make_model(Path(directory), "narrow", ["Some text."])
            model = load_model(model_directory, "nf4", trainable=True, backend="fused")
        trainer = Trainer(model, LoRAAdapter(model, 32, 32))
        for token_count in TOKEN_COUNTS:
            trainer.max_batch_tokens = token_count
            examples = [Example([first] * 17, [first] * 16) for first in range(token_count // 32)]
            with OperatorCounter() as counter:
                trainer.step(examples, 1e-4)
            per_token = round(counter.counts["kernels"] / token_count, 2)
            print(json.dumps({"tokens": token_count, **counter.counts, "kernels_per_token": per_token}))


if __name__ == "__main__":
    main()
