"""`kgstore train`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from kgstore.cli.common import Invocation, command
from kgstore.cli.options import reading_options, training_options
from kgstore.cli.output import line

if TYPE_CHECKING:
    from kgstore.service.training import Trained


@command
@training_options
@reading_options
def train(call: Invocation, **options: Any) -> None:
    """Train a model on the stored graph, and save it."""
    from kgstore.service import training

    def run() -> None:
        trained = training.train(call.session, **options)
        call.show(trained, lambda: _print(trained))

    call.distributed(options["device"], run)


def print_properties(names: Sequence[str]) -> None:
    if names:
        line(f"These properties helped to find held-out facts: {', '.join(names)}.")


def _print(trained: "Trained") -> None:
    line(f"Trained {trained.model} in {trained.seconds:.0f} s, and saved it as {trained.name!r}.")
    if trained.embedding_mrr is not None:
        line(f"The embedding's validation MRR is {trained.embedding_mrr:.3f}.")
    line(trained.completeness.summary)
    print_properties(trained.properties)
    line(trained.audit.verdict)
