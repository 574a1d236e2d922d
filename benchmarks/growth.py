"""How the whole job's time and peak memory grow with the library: the real question writer, and a tiny learner."""

import argparse
import json
import tempfile
from pathlib import Path

from job import count_words, run_pit
from shapes import make_model


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `pit learn`.")
    parser.add_argument("small", type=Path, help="a directory of text or Markdown files")
    parser.add_argument("large", type=Path, help="the same, with about ten times the words")
    options, extra_arguments = parser.parse_known_args()
    results = []
    with tempfile.TemporaryDirectory() as temporary_directory:
        texts = [path.read_text("utf-8") for path in sorted(options.large.iterdir())]
        model = make_model(Path(temporary_directory, "model"), "tiny", texts)
        for size in ("small", "large"):
            workspace_option = "--workspace", Path(temporary_directory, size)
            _, seconds, peak_bytes = run_pit(
                "learn", getattr(options, size), "--model", model, *workspace_option, *extra_arguments
            )
            words = count_words(workspace_option)
            results.append(
                {"words": words, "seconds": round(sum(seconds.values())), "peak_gb": round(peak_bytes / 1e9, 2)}
            )
            print(json.dumps(results[-1] | {"by_step": seconds}), flush=True)
    small, large = results
    print(json.dumps({name: round(large[name] / small[name], 2) for name in small}))


if __name__ == "__main__":
    main()
