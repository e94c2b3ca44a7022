"""Empty tasks under Yoke's policies against lws, from overhead.c, which has turns and medians of its own."""

from collections.abc import Iterator

from common import BUILD, output_of

from survey.rows import Row, run_group

PATTERNS = ["independent", "in a chain", "rounds of 8"]


def empty_tasks(_turns: int) -> Iterator[Row]:
    lines = [line.split() for line in output_of(BUILD / "bench/overhead").splitlines()[2:]]
    seconds = {policy: [1e-6 * float(word) for word in words] for policy, *words in lines}
    for policy in (name for name in seconds if name.startswith("hybrid")):
        for pattern, ours, theirs in zip(PATTERNS, seconds[policy], seconds["lws"], strict=True):
            yield Row("An empty task", pattern, f"plugin, {policy}", ours, {"lws": theirs})


if __name__ == "__main__":
    run_group({"empty tasks": empty_tasks})
