"""The values of `--quant` and `--format`."""

AUTO = "auto"
LORA = "LoRA"
"""Stands in for the quantisation of a GGUF adapter."""
SMALLEST_FIRST = ("Q4_K_M", "Q5_K_M", "Q6_K", "Q8_0", "F16")
QUANTS = (AUTO, *SMALLEST_FIRST)
DIRECTORY_FORMATS = ("peft", "merged")
FORMATS = ("gguf", "lora", *DIRECTORY_FORMATS)
