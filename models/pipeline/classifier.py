"""Is this triple true? Learned from validation triples that are labelled true and false."""

import numpy as np

from kgstore.adjacency import Doubles, Ints
from kgstore.logistic import Labels
from kgstore.models.evaluation.classification import Judge
from kgstore.models.pipeline.boosting import apply_folds, cross_fit
from kgstore.models.pipeline.predictor import Predictor
from kgstore.models.pipeline.splits import fitting_folds


def fit_classifier(predictor: Predictor, true: Ints, false: Ints) -> Judge:
    """Trees on the confidence's columns. A bare model, or one with few examples, gives its score.

    A triple is scored by trees that never saw its fold, so the same examples can set thresholds.
    """
    signals, config = predictor.signals, predictor.signals.config.classifier
    if not predictor.ranker or min(len(true), len(false)) < config.min_examples:
        return predictor.plausibility
    triples = np.concatenate([true, false])
    features = predictor.confidence.describe(signals, triples).features
    examples = features, np.zeros(len(triples)), Labels(np.arange(len(triples)) < len(true))
    trees = cross_fit(config.trees, *examples, fitting_folds(triples), {"seed": 0}, np.inf)

    def judge(asked: Ints) -> Doubles:
        own = predictor.confidence.describe(signals, asked).features
        return apply_folds(trees, own, fitting_folds(asked))

    return judge if trees else predictor.plausibility
