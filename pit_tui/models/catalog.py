"""The models that pit recommends, with their sizes. Importing this module loads no model library."""

from dataclasses import dataclass

from pit_tui.models.precision import DTYPE_BYTES, WeightFormat

_NF4_BYTES = 0.5 + 1 / 64 + 8 / (64 * 256)
"""For each weight: four bits, a byte for each block of 64, and two floats for each 256 blocks."""
_WORKING_TOKENS = 256
"""The smallest micro-batch that is efficient."""
_ALLOCATOR_OVERHEAD = 1.05


@dataclass(frozen=True)
class ModelShape:
    """The fields of `config.json` that decide a model's size."""

    model_type: str
    hidden_size: int
    intermediate_size: int
    num_hidden_layers: int
    num_attention_heads: int
    num_key_value_heads: int
    head_dim: int
    vocab_size: int
    tie_word_embeddings: bool = True

    @property
    def projections(self) -> list[tuple[int, int, int]]:
        """For each stack of a layer's projections: in_features, out_features, and the number of modules."""
        query_size, key_size = self.num_attention_heads * self.head_dim, self.num_key_value_heads * self.head_dim
        return [
            (self.hidden_size, query_size + 2 * key_size, 3),
            (query_size, self.hidden_size, 1),
            (self.hidden_size, 2 * self.intermediate_size, 2),
            (self.intermediate_size, self.hidden_size, 1),
        ]


@dataclass(frozen=True)
class CatalogEntry:
    name: str
    description: str
    shape: ModelShape

    @property
    def parameter_count(self) -> int:
        table_count = 1 if self.shape.tie_word_embeddings else 2
        return self._layer_parameter_count + table_count * self.shape.vocab_size * self.shape.hidden_size

    @property
    def download_bytes(self) -> int:
        return self.parameter_count * DTYPE_BYTES["bfloat16"]

    def estimate_memory_bytes(
        self, weight_format: WeightFormat, dtype_name: str, rank: int = 32, direction_count: int = 144
    ) -> int:
        """Return the tensor memory that training needs. The libraries themselves take about 0.5 GB more."""
        shape, item_size = self.shape, DTYPE_BYTES[dtype_name]
        projections = shape.projections * shape.num_hidden_layers
        weight_size = {"nf4": _NF4_BYTES, "int8": 2, "full": item_size}[weight_format]
        frozen = self._layer_parameter_count * weight_size + shape.vocab_size * shape.hidden_size * item_size
        # float32 weights and two moments; the working copy and the gradient in the compute dtype.
        adapter = sum(rank * (count * inputs + outputs) for inputs, outputs, count in projections) * (
            12 + 2 * item_size
        )
        preconditioner = sum(inputs * direction_count for inputs, _, _ in projections) * item_size
        token_elements = sum(inputs + outputs for inputs, outputs, _ in projections) + shape.vocab_size
        largest_matrix = max(inputs * outputs for inputs, outputs, _ in projections)
        working = (_WORKING_TOKENS * token_elements + largest_matrix) * item_size
        return int((frozen + adapter + preconditioner + working) * _ALLOCATOR_OVERHEAD)

    @property
    def _layer_parameter_count(self) -> int:
        return self.shape.num_hidden_layers * sum(inputs * outputs for inputs, outputs, _ in self.shape.projections)


TEST_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CPU_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
SMALL_GPU_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CHAT_WRITER = MEDIUM_GPU_MODEL = "HuggingFaceTB/SmolLM3-3B"
GPU_MODEL = "Qwen/Qwen3-4B-Instruct-2507"
SEQ2SEQ_WRITER = "google/flan-t5-base"

CATALOG = (
    CatalogEntry(TEST_MODEL, "The quickest, for a first try", ModelShape("llama", 576, 1536, 30, 9, 3, 64, 49152)),
    CatalogEntry(CPU_MODEL, "For a computer without a GPU", ModelShape("llama", 960, 2560, 32, 15, 5, 64, 49152)),
    CatalogEntry(SMALL_GPU_MODEL, "For a small GPU", ModelShape("llama", 2048, 8192, 24, 32, 32, 64, 49152)),
    CatalogEntry(
        MEDIUM_GPU_MODEL, "For a mid-range GPU or a Mac", ModelShape("smollm3", 2048, 11008, 36, 16, 4, 128, 128256)
    ),
    CatalogEntry(GPU_MODEL, "For most NVIDIA GPUs", ModelShape("qwen3", 2560, 9728, 36, 32, 8, 128, 151936)),
    CatalogEntry(
        "Qwen/Qwen3-8B", "For a large NVIDIA GPU", ModelShape("qwen3", 4096, 12288, 36, 32, 8, 128, 151936, False)
    ),
)
"""From the smallest to the largest."""


def find_catalog_entry(name: str) -> CatalogEntry | None:
    return next((entry for entry in CATALOG if entry.name.casefold() == name.casefold()), None)
