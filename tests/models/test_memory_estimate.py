"""The catalog's memory estimate, against a training step of the real width on fake tensors."""

from dataclasses import asdict, replace

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.multiprocessing.reductions import StorageWeakRef
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from transformers import AutoConfig, AutoModelForCausalLM

from pit_tui.models import onednn
from pit_tui.models.attention import DenseTreeAttention
from pit_tui.models.catalog import GPU_MODEL, find_catalog_entry
from pit_tui.models.fused.decoder import FusedDecoder
from pit_tui.models.hardware import Hardware
from pit_tui.models.lora import LoRAAdapter
from pit_tui.training.loss import Labels, compute_label_metrics
from pit_tui.training.optimizer import AdamW

TOKEN_COUNT, LABEL_COUNT, DIRECTION_COUNT = 256, 128, 144


class PeakMemoryTracker(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.sizes, self.live_bytes, self.peak_bytes = {}, 0, 0

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        result = function(*arguments, **options or {})
        for storage in [leaf.untyped_storage() for leaf in tree_leaves(result) if isinstance(leaf, torch.Tensor)]:
            if (reference := StorageWeakRef(storage)) not in self.sizes:
                self.sizes[reference] = storage.nbytes()
                self.live_bytes += storage.nbytes()
        if self.live_bytes > self.peak_bytes:
            self.sizes = {reference: size for reference, size in self.sizes.items() if not reference.expired()}
            self.live_bytes = sum(self.sizes.values())
            self.peak_bytes = max(self.peak_bytes, self.live_bytes)
        return result


class FakeWeights:
    def __init__(self, config):
        with torch.device("meta"):
            parameters = AutoModelForCausalLM.from_config(config).named_parameters()
        self.shapes = {name: list(parameter.shape) for name, parameter in parameters}
        self.parameter_count = sum(torch.Size(shape).numel() for shape in self.shapes.values())

    def read_tensor(self, name):
        return torch.empty(self.shapes[name], dtype=torch.bfloat16)


@pytest.mark.parametrize("dtype_name", ["bfloat16", "float32"])
def test_the_estimate_is_just_above_the_peak_of_a_step_on_fake_tensors(monkeypatch, dtype_name):
    entry = find_catalog_entry(GPU_MODEL)
    entry = replace(entry, shape=replace(entry.shape, num_hidden_layers=3))  # the estimate is linear in the depth
    config = AutoConfig.for_model(**asdict(entry.shape))
    weights, hardware = FakeWeights(config), Hardware("cpu", "test", 0, dtype_name)
    assert entry.parameter_count == pytest.approx(weights.parameter_count, rel=1e-4)
    monkeypatch.setattr(Hardware, "available_bytes", 0)
    monkeypatch.setattr(onednn, "supports_onednn", lambda: False)
    monkeypatch.setattr("bitsandbytes.functional.name2qmap", {"dynamic": torch.zeros(256)})  # its cache of code books
    with FakeTensorMode(allow_non_fake_inputs=True), PeakMemoryTracker() as tracker:
        model = FusedDecoder(config, weights, hardware, "nf4", trainable=True)
        embeddings = model.embed_tokens(torch.arange(TOKEN_COUNT))
        del model._embeddings  # memory-mapped on the host
        tracker.peak_bytes = 0
        optimizer = AdamW(LoRAAdapter(model, 32, 64))
        directions = [torch.empty(t.in_features, DIRECTION_COUNT, dtype=hardware.dtype) for t in model.lora_targets]
        indices, ones = torch.arange(LABEL_COUNT), torch.ones(LABEL_COUNT, 1)
        states = model.run_layers(embeddings, DenseTreeAttention(torch.arange(TOKEN_COUNT)), indices, False)
        compute_label_metrics(model.lm_head, states, Labels(indices, indices[:, None], ones, ones))
        del optimizer, directions
    assert 1 <= entry.estimate_memory_bytes("nf4", dtype_name) / tracker.peak_bytes <= 1.15
