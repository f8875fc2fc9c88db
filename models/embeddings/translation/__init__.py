"""TransE, TransR, PTransE and RPE, by the name that `--model` takes."""

from dataclasses import replace

from kgstore.models.embeddings.translation.rpe import PTransE, Rpe
from kgstore.models.embeddings.translation.settings import (
    PaperSettings,
    SparseSettings,
    TranslationSettings,
)
from kgstore.models.embeddings.translation.transr import Translation

_TRANSE = TranslationSettings()
_INITIAL = replace(_TRANSE, path_weight=1.0)
_PC = replace(_INITIAL, type_constraints=True, bernoulli=True, start="initial")
_ACOM = replace(_INITIAL, projection="acom", start="initial")


def _paper(n: int, margins: tuple[float, float], batch: int, weight: float) -> PaperSettings:
    return PaperSettings(
        dimension=n, margin=margins[0], path_margin=margins[1], batch_size=batch, path_weight=weight
    )


TRANSLATIONS: dict[str, tuple[type[Translation], TranslationSettings]] = {
    "transe": (Translation, _TRANSE),
    "transr": (Translation, replace(_TRANSE, projection="acom", start="transe")),
    "ptranse": (PTransE, _INITIAL),
    "rpe": (Rpe, _ACOM),
    "rpe-initial": (Rpe, _INITIAL),
    "rpe-pc": (Rpe, _PC),
    "rpe-acom": (Rpe, _ACOM),
    "rpe-mcom": (Rpe, replace(_ACOM, projection="mcom")),
    "rpe-pc-acom": (Rpe, replace(_PC, projection="acom")),
    "rpe-pc-mcom": (Rpe, replace(_PC, projection="mcom")),
    "rpe-pc-sparse": (Rpe, SparseSettings()),
    "rpe-paper-fb15k": (Rpe, replace(_paper(100, (2.0, 5.0), 4800, 1.0), type_constraints=False)),
    "rpe-paper-classify-wn11": (Rpe, _paper(50, (5.0, 6.0), 1440, 0.8)),
    "rpe-paper-classify-fb13": (Rpe, _paper(100, (3.0, 6.0), 960, 0.8)),
    "rpe-paper-classify-fb15k": (Rpe, _paper(100, (4.0, 5.0), 4800, 1.0)),
}
