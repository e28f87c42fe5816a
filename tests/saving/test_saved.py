import copy
import dataclasses
import datetime as times
import enum
import pickle
from decimal import Decimal
from fractions import Fraction
from zoneinfo import ZoneInfoNotFoundError

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn import model_selection as splitters
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline

import dtree_fast as dt
from dtree_fast import pruning, tree
from dtree_fast._data.schema import Schema
from dtree_fast._utils import format as _format
from dtree_fast._utils import values as _values
from dtree_fast.estimators import _state
from dtree_fast.saving import _file
from tests.models import RECIPES, answers, chain, fitted, mixed_table, new_rows


def assert_identical(one, other):
    """Equal in type and in content, all the way down."""
    assert type(one) is type(other)
    if isinstance(one, dt.Tree):
        assert pickle.dumps(one) == pickle.dumps(other)
    elif isinstance(one, Schema):
        assert one.to_json() == other.to_json()
    elif isinstance(one, np.random.RandomState):
        assert_identical(one.get_state(), other.get_state())
    elif dataclasses.is_dataclass(one):
        for field in dataclasses.fields(one):
            assert_identical(getattr(one, field.name), getattr(other, field.name))
    elif isinstance(one, BaseEstimator) or hasattr(one, "get_n_splits"):
        assert_identical(vars(one), vars(other))
    elif isinstance(one, dict):
        assert {(type(key), key) for key in one} == {(type(key), key) for key in other}
        for key in one:
            assert_identical(one[key], other[key])
    elif isinstance(one, (list, tuple)):
        for pair in zip(one, other, strict=True):
            assert_identical(*pair)
    else:
        np.testing.assert_array_equal(one, other, strict=True)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "模型.dtree"


def reloaded(model, path):
    dt.save(model, path)
    return dt.load(path)


def with_parameters(**parameters):
    return copy.copy(fitted("cart")).set_params(**parameters)


class TestRoundTrip:
    @pytest.mark.parametrize("name", RECIPES)
    def test_the_whole_estimator_returns(self, name, path):
        model, X = fitted(name), new_rows()
        for twin in reloaded(model, str(path)), pickle.loads(pickle.dumps(model)):
            assert_identical(twin, model)
            np.testing.assert_array_equal(answers(twin, X), answers(model, X))

    @pytest.mark.parametrize("method", pruning.METHODS)
    def test_a_pruned_model_keeps_its_tables(self, method, path):
        X, y, _ = mixed_table()
        model = dt.C45Classifier(pruning=pruning.METHODS[method]()).fit(X, y)
        twin = reloaded(model, path)
        assert_identical(twin, model)
        assert str(twin.pruning_decisions_) == str(model.pruning_decisions_)

    def test_a_loaded_model_can_be_pruned_and_refitted(self, path):
        X, y, _ = mixed_table()
        model = dt.DecisionTreeClassifier(pruning="cost_complexity").fit(X, y)
        twin, fullest = reloaded(model, path), pruning.CostComplexity(alpha=0.0)
        assert_identical(twin.prune(fullest), model.prune(fullest))
        assert_identical(twin.fit(X, y), model)

    def test_the_winner_of_a_search(self, path):
        search = splitters.GridSearchCV(dt.ID3Classifier(), {"max_depth": np.arange(1, 3)}, cv=2)
        model = search.fit(*mixed_table()[:2]).best_estimator_
        assert_identical(reloaded(model, path), model)

    @pytest.mark.parametrize(
        "y",
        [
            [True, False],
            np.array([3, 200], np.uint8),
            np.array(["a", "是"], object),
            np.array(["2020-01-01", "2021-01-01"], "M8[D]"),
            pd.Categorical(["b", "a"]),
            pd.DataFrame({"one": ["a", "b"], "two": [1, 2]}),
        ],
    )
    def test_labels_keep_their_type(self, y, path):
        model = dt.DecisionTreeClassifier().fit([[0], [1]], y)
        assert_identical(reloaded(model, path), model)

    def test_a_chain_of_5000_levels(self, path):
        assert_identical(reloaded(chain()[1], path), chain()[1])

    def test_equal_models_give_equal_files(self, path, tmp_path):
        dt.save(reloaded(fitted("id3"), path), tmp_path / "again")
        assert path.read_bytes() == (tmp_path / "again").read_bytes()


KEYS = [
    *(1, 2.5, 2**70, None, "是", "\udc80", b"\xff", (1, "a"), Decimal("0.1"), Fraction(1, 3)),
    *(np.int8(4), np.float32(0.7), np.str_("n"), np.False_, np.datetime64("2020-01")),
    *(times.date(2021, 2, 3), times.datetime(2020, 1, 1, 3, tzinfo=times.UTC), times.timedelta(9)),
]
SPLITTERS = [
    splitters.KFold(3, shuffle=True, random_state=np.random.RandomState(1)),
    splitters.StratifiedKFold(4),
    splitters.GroupKFold(2),
    splitters.StratifiedGroupKFold(2),
    splitters.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    splitters.RepeatedStratifiedKFold(n_splits=3),
    splitters.ShuffleSplit(1, test_size=0.3),
    splitters.StratifiedShuffleSplit(train_size=20),
    splitters.GroupShuffleSplit(),
    splitters.TimeSeriesSplit(3, gap=2),
    splitters.LeaveOneOut(),
    splitters.LeavePOut(2),
    splitters.LeaveOneGroupOut(),
    splitters.LeavePGroupsOut(2),
    splitters.PredefinedSplit([0, 1, -1, 1]),
    [(np.arange(3), np.arange(3, 5))],
]


class TestParameters:
    @pytest.mark.parametrize(
        "parameters",
        [
            {"class_weight": dict.fromkeys(KEYS, 0.1)},
            {"class_weight": [{True: np.float64(2)}, {"a": 1}]},
            {"monotonic_cst": np.array([1, 0, -1], np.int8)[::-1], "min_impurity": float("inf")},
            {"categorical_features": np.array(["city", "大小"]), "monotonic_cst": (1, 0)},
            {"categorical_features": np.array(["city"], "T"), "monotonic_cst": np.zeros((0, 2))},
            {"categorical_features": {"city"}, "monotonic_cst": range(2)},
            *({"pruning": pruning.CostComplexity(cv=cv, scoring="f1")} for cv in SPLITTERS),
        ],
    )
    def test_they_return_as_they_were(self, parameters, path):
        model = with_parameters(**parameters)
        assert_identical(reloaded(model, path), model)

    def test_a_random_state_goes_on_where_it_was(self, path):
        generator = np.random.RandomState(5)
        generator.normal()
        twin = reloaded(with_parameters(random_state=generator), path)
        assert (twin.random_state.normal(size=700) == generator.normal(size=700)).all()

    def test_other_libraries_types_return_as_their_plain_equals(self, path):
        weights = {pd.Timestamp("2020-01-01"): 1, enum.StrEnum("Kind", ["a"]).a: 2}
        model = with_parameters(categorical_features=pd.Index(["city"]), class_weight=weights)
        twin = reloaded(model, path)
        assert twin.class_weight == weights
        assert twin.categorical_features.tolist() == ["city"]

    @pytest.mark.parametrize(
        ("name", "value"),
        [
            ("scoring", lambda model, X, y: 0.0),
            ("cv", type("KFold", (splitters.KFold,), {})()),
            ("cv", iter([])),
        ],
    )
    def test_code_is_refused_with_a_way_out_that_works(self, name, value, path):
        model = with_parameters(pruning=pruning.CostComplexity(**{name: value}))
        with pytest.raises(TypeError, match=rf"set_params\(pruning__{name}=None\)"):
            dt.save(model, path)
        assert not path.exists()
        twin = reloaded(model.set_params(**{f"pruning__{name}": None}), path)
        assert_identical(twin.tree_, model.tree_)

    def test_metadata_requests_survive(self, path):
        with config_context(enable_metadata_routing=True):
            folds = splitters.GroupKFold(2).set_split_request(groups="shop")
            model = with_parameters(pruning=pruning.CostComplexity(cv=folds))
            model.set_fit_request(sample_weight="exposure").set_score_request(sample_weight=False)
        twin = reloaded(model, path)
        assert repr(twin.get_metadata_routing()) == repr(model.get_metadata_routing())
        assert "exposure" in repr(twin.get_metadata_routing())
        assert twin.pruning.cv.get_metadata_routing().split.requests == {"groups": "shop"}

    def test_a_users_attribute_is_kept_or_named(self, path):
        model = with_parameters()
        model.notes = {"trained": times.date(2024, 5, 1)}
        assert reloaded(model, path).notes == model.notes
        model.notes = print
        with pytest.raises(TypeError, match="Delete the attribute 'notes'"):
            dt.save(model, path)


class TestWriting:
    def test_it_takes_only_our_fitted_models(self, path):
        with pytest.raises(NotFittedError):
            dt.save(dt.ID3Classifier(), path)
        for other in make_pipeline(fitted("id3")), type("ID3Classifier", (dt.ID3Classifier,), {})():
            with pytest.raises(TypeError, match="Pickle a pipeline"):
                dt.save(other, path)

    def test_a_read_only_file_stays_as_it_is(self, path):
        dt.save(fitted("id3"), path)
        path.chmod(0o444)
        with pytest.raises(PermissionError, match="read-only"):
            dt.save(fitted("cart"), path)
        assert_identical(dt.load(path), fitted("id3"))


class TestRefusals:
    @pytest.mark.parametrize(
        "damage",
        [
            lambda data: b"",
            lambda data: data[:24],
            lambda data: data[:-1],
            lambda data: data + b"\0",
            lambda data: data[:-99] + bytes([data[-99] ^ 1]) + data[-98:],
            lambda data: data.replace(b"\r\n", b"\n"),
            lambda data: pickle.dumps(fitted("cart")),
        ],
    )
    def test_a_damaged_file_is_named(self, damage, path):
        dt.save(fitted("cart"), path)
        path.write_bytes(damage(path.read_bytes()))
        with pytest.raises(ValueError, match=r"模型\.dtree.*damaged"):
            dt.load(path)

    def test_a_missing_zone_database_is_no_damage(self, path, monkeypatch):
        def absent(name):
            raise ZoneInfoNotFoundError(f"No time zone found with key {name}")

        X = pd.DataFrame({"at": pd.date_range("2020", periods=4, tz="Asia/Shanghai")})
        dt.save(dt.DecisionTreeClassifier().fit(X, [0, 0, 1, 1]), path)
        monkeypatch.setattr(_values, "ZoneInfo", absent)
        with pytest.raises(ValueError, match=r"read here.*Asia/Shanghai.*not know.*tzdata"):
            dt.load(path)

    def test_newer_files_and_pickles(self, path, monkeypatch):
        with monkeypatch.context() as later_release:
            for module in _file, tree, _state:
                later_release.setattr(module, "FORMAT_VERSION", _format.FORMAT_VERSION + 1)
            dt.save(fitted("cart"), path)
            pickles = [
                pickle.dumps(x) for x in (fitted("cart"), fitted("cart").tree_, dt.ID3Classifier())
            ]
        with pytest.raises(ValueError, match=r"模型\.dtree.*newer.*Upgrade"):
            dt.load(path)
        for data in pickles:
            with pytest.raises(ValueError, match=r"newer.*Upgrade"):
                pickle.loads(data)

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            (lambda X, y: (X.iloc[:, :3], y), "columns and targets"),
            (lambda X, y: (X, y == "mid"), "columns and targets"),
            (lambda X, y: (X.iloc[:, ::-1], y), "kind of its column"),
            (lambda X, y: (X.assign(city="Oslo"), y), "level that its column does not have"),
        ],
    )
    def test_a_tree_must_fit_the_schema(self, change, message, path):
        model = dt.DecisionTreeClassifier().fit(*change(*mixed_table()[:2]))
        model.tree_ = fitted("cart").tree_
        with pytest.raises(ValueError, match=message):
            pickle.loads(pickle.dumps(model))
        with pytest.raises(ValueError, match=message):
            dt.save(model, path)


@pytest.mark.parametrize("mode", ["r", "c", "r+"])
def test_joblib_loads_with_memory_mapping(mode, path):
    X, y, _ = mixed_table()
    model = dt.DecisionTreeClassifier(pruning="cost_complexity").fit(X, y)
    joblib.dump(model, path)
    twin = joblib.load(path, mmap_mode=mode)
    np.testing.assert_array_equal(twin.predict(X), model.predict(X))
    assert_identical(twin.pruning_path_.tree(0), model.pruning_path_.tree(0))
