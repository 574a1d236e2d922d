"""An adapter in, one GGUF file out."""
