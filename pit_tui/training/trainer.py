"""One optimizer step, in micro-batches that fit the free memory."""

from collections.abc import Sequence
from functools import partial

from pit_tui.common.errors import is_out_of_memory
from pit_tui.models.allocator import release_memory
from pit_tui.models.causal_lm import CausalLM, build_batches
from pit_tui.models.fused.decoder import FusedDecoder
from pit_tui.models.lora import LoRAAdapter
from pit_tui.models.packing import BLOCK_SIZE
from pit_tui.training.cuda_graphs import CudaGraphRunner
from pit_tui.training.examples import Example, ExampleResult
from pit_tui.training.loss import collect_results, evaluate_examples, run_batch
from pit_tui.training.optimizer import AdamW
from pit_tui.training.preconditioner import InputPreconditioner

# Each micro-batch repeats the chat prefix and a pass over the weights. On a CPU, most steps fit in one.
# A GPU pays more for each: kernel launches, and dequantising the weights.
_MAX_BATCH_TOKENS = {"cpu": 768, "mps": 1024, "cuda": 2048}
_MIN_EFFICIENT_BATCH_TOKENS = 256
"""If fewer fit, gradient checkpointing is faster than smaller micro-batches."""
_ACTIVATION_MEMORY_FRACTION = 0.7


class Trainer:
    def __init__(
        self,
        model: CausalLM,
        adapter: LoRAAdapter,
        preconditioner: InputPreconditioner | None = None,
        *,
        cuda_graphs: bool = True,
    ) -> None:
        release_memory()
        self.model, self.adapter, self.optimizer = model, adapter, AdamW(adapter, preconditioner)
        activation_budget = model.hardware.available_bytes * _ACTIVATION_MEMORY_FRACTION
        fitting_tokens = int(activation_budget // model.activation_bytes_per_token)
        self.gradient_checkpointing = fitting_tokens < _MIN_EFFICIENT_BATCH_TOKENS
        self.max_batch_tokens = _MAX_BATCH_TOKENS[model.device.type]
        if not self.gradient_checkpointing:
            self.max_batch_tokens = min(self.max_batch_tokens, fitting_tokens)
        self.graph_runner = None
        if cuda_graphs and model.device.type == "cuda" and isinstance(model, FusedDecoder):
            self.graph_runner = CudaGraphRunner(model)
        self.token_count = 0
        """How many tokens the steps so far have computed."""

    def step(self, examples: Sequence[Example], learning_rate: float, weight_decay: float = 0.1) -> list[ExampleResult]:
        """Update the adapter, and return the examples' results from before the update."""
        results = self.compute_gradient(examples)
        self.optimizer.check_finite("the loss", sum(result.loss for result in results), learning_rate)
        self.optimizer.step(learning_rate, weight_decay)
        return results

    def evaluate(self, examples: Sequence[Example]) -> list[ExampleResult]:
        return evaluate_examples(self.model, examples, self.max_batch_tokens)

    def compute_gradient(self, examples: Sequence[Example]) -> list[ExampleResult]:
        """Set the adapter's gradient to that of the mean loss. If memory runs out, retry in smaller micro-batches."""
        while True:
            self.adapter.gradient.zero_()
            batches = build_batches(self.model, [example.input_ids for example in examples], self.max_batch_tokens)
            run = self.graph_runner.run_batch if self.graph_runner else partial(run_batch, self.model)
            try:
                run = partial(run, gradient_checkpointing=self.gradient_checkpointing)
                results = collect_results(batches, examples, run)
                self.token_count += sum(len(batch.token_ids) for batch in batches)
                return results
            except (RuntimeError, MemoryError) as error:
                if not is_out_of_memory(error) or (self.gradient_checkpointing and self.max_batch_tokens <= BLOCK_SIZE):
                    raise
            if self.graph_runner:  # its memory pool is not available to other work
                self.graph_runner = None
            else:
                self.gradient_checkpointing |= self.max_batch_tokens <= _MIN_EFFICIENT_BATCH_TOKENS
                self.max_batch_tokens //= 2
            release_memory()
