"""TransE, TransR, PTransE and RPE, by the name that `--model` takes."""

from dataclasses import replace

from kgstore.models.embeddings.translation.rpe import PTransE, Rpe
from kgstore.models.embeddings.translation.settings import PaperSettings, TranslationSettings
from kgstore.models.embeddings.translation.transr import Translation

_TRANSE = TranslationSettings()
_INITIAL = replace(_TRANSE, path_weight=1.0)
_PC = replace(_INITIAL, type_constraints=True, bernoulli=True, start="initial")
_ACOM = replace(_INITIAL, projection="acom", start="initial")
# The paper's loss with Adagrad, and the rest chosen on one data set's validation split.
_TUNED = PaperSettings(optimizer="adagrad", batch_size=4096, projection_rate=0.1, path_weight=1.0)
_TUNED_FB15K = replace(
    _TUNED,
    margin=3.0,
    path_margin=3.0,
    negatives=8,
    bernoulli=False,
    type_constraints=False,
    learning_rate=0.2,
    later_rate=0.1,
    epochs=45.0,
    bonus=25.0,
)
_TUNED_WN11 = replace(
    _TUNED,
    margin=10.5,  # near the distance of two random entities, so facts never stop pulling
    path_margin=10.5,
    learning_rate=0.5,
    later_rate=0.005,  # or the matrices learn the few facts by heart
    epochs=100.0,
)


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
    "rpe-paper-fb15k": (Rpe, replace(_paper(100, (2.0, 5.0), 4800, 1.0), type_constraints=False)),
    "rpe-paper-classify-wn11": (Rpe, _paper(50, (5.0, 6.0), 1440, 0.8)),
    "rpe-paper-classify-fb13": (Rpe, _paper(100, (3.0, 6.0), 960, 0.8)),
    "rpe-paper-classify-fb15k": (Rpe, _paper(100, (4.0, 5.0), 4800, 1.0)),
    "rpe-tuned-fb15k": (Rpe, _TUNED_FB15K),
    "rpe-tuned-classify-wn11": (Rpe, _TUNED_WN11),
}
