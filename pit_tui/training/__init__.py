"""Questions and passages in, a LoRA adapter out."""
