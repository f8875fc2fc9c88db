"""`kgstore train`."""

from typing import Any

from kgstore.cli.common import Session, command
from kgstore.cli.options import take_training, training_options
from kgstore.cli.output import line


@command
@training_options
def train(session: Session, **options: Any) -> None:
    """Train a model on the stored graph, and save it."""
    from kgstore.service import training

    with training.leadership(options["device"]) as leading:
        if not leading:
            return
        trained = training.train(session.workspace, take_training(options), **options)

    def render() -> None:
        line(
            f"Trained {trained.model} in {trained.seconds:.0f} s, and saved it as {trained.name!r}."
        )
        if trained.embedding_mrr is not None:
            line(f"The embedding's validation MRR is {trained.embedding_mrr:.3f}.")
        line(trained.audit.verdict)

    session.show(trained, render)
