"""Reading files into documents of passages."""
