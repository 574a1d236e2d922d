"""pit's own decoder for Llama-like families: stacked projections, with hand-written backward passes."""
