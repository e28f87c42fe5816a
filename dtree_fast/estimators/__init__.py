"""The estimators."""

from .c45 import C45Classifier
from .cart import DecisionTreeClassifier, DecisionTreeRegressor
from .id3 import ID3Classifier

__all__ = ["C45Classifier", "DecisionTreeClassifier", "DecisionTreeRegressor", "ID3Classifier"]
