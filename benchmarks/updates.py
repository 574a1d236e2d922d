"""What updates cost: their time beside a full run's, and the score on the earlier documents' own questions."""

import argparse
import json
import tempfile
from pathlib import Path

from job import run_pit


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `pit learn`.")
    parser.add_argument("data", type=Path, help="has docs/ and exam.jsonl")
    parser.add_argument("more", type=Path, nargs="+", help="files to add, one update each")
    parser.add_argument("--workspace", type=Path, help="keep the work here")
    options, extra_arguments = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary_directory:
        workspace_option = "--workspace", options.workspace or temporary_directory
        for path in (options.data / "docs", *options.more):
            report, seconds, _ = run_pit("learn", path, *workspace_option, *extra_arguments)
            status, earlier = (
                run_pit("status", *workspace_option)[0],
                run_pit("quiz", "--questions", options.data / "exam.jsonl", *workspace_option)[0],
            )
            added = [answer["right_after"] for answer in report["answers"] if answer["document"] == path.name]
            result = {"words": sum(item["words"] for item in status["documents"]), "run": status["runs"][-1]["summary"]}
            result |= {"seconds": round(sum(seconds.values())), "by_step": seconds}
            print(
                json.dumps(result | {"earlier": earlier["after"]["recall"], "added": f"{sum(added)}/{len(added)}"}),
                flush=True,
            )


if __name__ == "__main__":
    main()
