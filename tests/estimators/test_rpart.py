"""CART with surrogates, node by node against the recorded trees of rpart.

Every difference must be shown to follow from one of the causes below. Where one gives a child
other rows than rpart's had, we grow again on rpart's rows, so each of its splits is compared.
Our trees go deeper, having no stop by cp, and are compared as far as rpart's go.
"""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import pytest

import dtree_fast as dt
from dtree_fast._tree.records import LEVELS, REVERSED
from tests import reference
from tests.oracles.surrogates import NO_SIDE, Rule, route, surrogates, threshold_rule

# rpart's accidents.
TIE = "rounding or the order of search picks another split of equal improvement"
MISSED_SUBSET = "with minbucket, the ordered search misses the best subset"
LOST_SURROGATE = "a nominal surrogate must have two errors, and need not send two rows each way"
STRANDED = "a row that no split places stays in the node when its sides are equally heavy"
# Conventions.
DROPPED = "rpart drops a row that has no predictor"
TIED_LEVEL = "a surrogate's tied level goes right when the sides tie too, and right differs"

SETTINGS = ["default", "deep"]
SAME_SPLIT, SAME_PREDICTION = "same split", "same prediction"


def is_within(ids, node):
    """Which of rpart's node ids lie in the subtree of `node`."""
    return np.array([i is not None and f"{i:b}".startswith(f"{node['id']:b}") for i in ids])


def rpart_sides(ids, node):
    return np.select([is_within(ids, node["left"]), is_within(ids, node["right"])], [0, 1], NO_SIDE)


def rpart_rule(split):
    if "threshold" in split:
        return Rule(split["feature"], split["threshold"], int(split["below"] == "right"))
    return Rule(
        split["feature"], sides=dict.fromkeys(split["left"], 0) | dict.fromkeys(split["right"], 1)
    )


def our_rules(model, node, X):
    tree, rules = model.tree_, []
    for split in tree.splits[tree.nodes["first_split"][node] :][: tree.nodes["n_splits"][node]]:
        column = model.schema_.columns[split["feature"]]
        if split["kind"] == LEVELS:
            branches = tree.branches[split["first_branch"] :][: split["n_branches"]].tolist()
            rules.append(Rule(column.name, sides={column.decode(k): c for k, c in branches}))
        else:
            below = int(split["kind"] == REVERSED)
            rules.append(threshold_rule(X[column.name], split["threshold"], below))
    return rules


def same(rules, others):
    """Equal but for rpart's rounding of thresholds when it prints them."""
    rounded = [
        [rule._replace(threshold=rule.threshold and f"{rule.threshold:.12g}") for rule in listed]
        for listed in (rules, others)
    ]
    return rounded[0] == rounded[1]


def rules_of(found):
    return [rule for rule, _ in found]


class Walk:
    """Compares one recorded tree with ours. `seen` counts agreements and causes of difference."""

    def __init__(self, name, setting):
        self.data = reference.load(name)
        recorded = self.data.results("rpart")
        self.classes, self.result = recorded.get("classes"), recorded["settings"][setting]
        self.seen = Counter()
        root = self.result["tree"]
        dropped = ~is_within(self.result["fit_node"], root)
        assert (dropped == self.data.X.isna().all(axis=1)).all()
        self.seen[DROPPED] += dropped.sum()
        self.grow_from(root)
        self.seen = +self.seen

    def grow_from(self, theirs):
        rows, control = is_within(self.result["fit_node"], theirs), self.result["control"]
        kind = dt.DecisionTreeClassifier if self.classes else dt.DecisionTreeRegressor
        model = kind(
            categorical_split="subset",
            missing="surrogate",
            min_samples_split=control["minsplit"],
            min_samples_leaf=control["minbucket"],
        ).fit(self.data.X[rows], self.data.y[rows])
        paths = [model.decision_path(X).toarray() > 0 for X in (self.data.X, self.data.blanked)]
        self.visit(model, paths, 0, theirs, is_within(self.result["blanked"]["node"], theirs))

    def visit(self, model, paths, ours, theirs, blanked):
        """Both nodes hold the same training rows, and `blanked` marks rows that reach both."""
        assert model.tree_.n_node_samples[ours] == theirs["n"]
        if "split" not in theirs:
            return self.compare_predictions(model, ours, blanked)
        assert not model.tree_.is_leaf[ours]
        rows = is_within(self.result["fit_node"], theirs)
        X, children = self.data.X[rows], [theirs["left"], theirs["right"]]
        mine = our_rules(model, ours, X)
        self.check_our_surrogates(model, ours, mine, X)
        recorded = [rpart_rule(split) for split in [theirs["split"], *theirs["surrogates"]]]
        nodes = model.tree_.first_child[ours] + np.arange(2)
        if is_flipped := same([mine[0].flipped()], recorded[:1]):
            mine, nodes = [rule.flipped() for rule in mine], nodes[::-1]
        self.compare_improvements(model, ours, theirs, mine[0], recorded[0], rows)
        if not same(mine[:1], recorded[:1]):
            return [self.grow_from(child) for child in children]

        self.seen[SAME_SPLIT] += 1
        self.compare_surrogates(theirs, mine, recorded, X, is_flipped)
        fitted, predicted = (path[:, nodes[1]].astype(int) for path in paths)
        sides = rpart_sides(self.result["fit_node"], theirs)
        self.compare_routes(theirs, mine, recorded, X, X, fitted[rows], sides[rows], True)
        later = rpart_sides(self.result["blanked"]["node"], theirs)
        queries = self.data.blanked[blanked]
        self.compare_routes(
            theirs, mine, recorded, X, queries, predicted[blanked], later[blanked], False
        )
        for side, child in enumerate(children):
            if ((fitted[rows] == side) == (sides[rows] == side)).all():
                arriving = blanked & (predicted == side) & (later == side)
                self.visit(model, paths, nodes[side], child, arriving)
            else:
                self.grow_from(child)

    def cost(self, y):
        if self.classes:
            return len(y) - (y.value_counts() ** 2).sum() / len(y)
        return ((y - y.mean()) ** 2).sum()

    def improvement(self, rule, rows):
        sides, y = rule.apply(self.data.X[rows]), self.data.y[rows]
        assert min((sides == 0).sum(), (sides == 1).sum()) >= self.result["control"]["minbucket"]
        return self.cost(y[sides != NO_SIDE]) - self.cost(y[sides == 0]) - self.cost(y[sides == 1])

    def compare_improvements(self, model, ours, theirs, mine, recorded, rows):
        tree, (gain, their_gain) = (
            model.tree_,
            (self.improvement(r, rows) for r in (mine, recorded)),
        )
        stored = tree.splits["improvement"][tree.nodes["first_split"][ours]]
        assert stored * tree.weight[0] * tree.impurity[0] == pytest.approx(gain, rel=1e-9)
        scale = 1 if self.classes else theirs["risk"]
        assert theirs["split"]["improvement"] * scale == pytest.approx(their_gain, rel=1e-9)
        if gain != pytest.approx(their_gain, rel=1e-9):
            assert gain > their_gain
            assert self.is_out_of_order(mine, rows)
            self.seen[MISSED_SUBSET] += 1
        elif not same([mine], [recorded]):
            self.seen[TIE] += 1

    def is_out_of_order(self, rule, rows):
        """Whether rpart's search along the levels' means cannot have tried this subset."""
        assert not self.classes or len(self.classes) == 2
        y = self.data.y[rows] == self.classes[0] if self.classes else self.data.y[rows]
        means = y.groupby(self.data.X[rule.feature][rows], observed=True).mean()
        in_order = [rule.sides[level] for level in means.sort_values(kind="stable").index]
        return np.count_nonzero(np.diff(in_order)) > 1

    def check_our_surrogates(self, model, ours, mine, X):
        expected, tree = surrogates(X, mine[0]), model.tree_
        assert same(mine[1:], rules_of(expected))
        agreement = tree.splits["agreement"][tree.nodes["first_split"][ours] + 1 :][: len(expected)]
        n_placed = (mine[0].apply(X) != NO_SIDE).sum()
        np.testing.assert_allclose(agreement * n_placed, [count for _, count in expected])

    def compare_surrogates(self, theirs, mine, recorded, X, is_flipped):
        """The oracle must give rpart's surrogates with its accident, and ours without."""
        accidental, intended = surrogates(X, mine[0], needs_two_errors=True), surrogates(X, mine[0])
        assert same(recorded[1:], rules_of(accidental))
        agreed = [split["agreement"] * theirs["split"]["count"] for split in theirs["surrogates"]]
        np.testing.assert_allclose(agreed, [count for _, count in accidental])
        self.seen[LOST_SURROGATE] += accidental != intended
        if not same(mine[1:], rules_of(intended)):
            assert is_flipped  # Ours are the intended ones for our own left and right.
            self.seen[TIED_LEVEL] += 1

    def compare_routes(self, theirs, mine, recorded, X, queries, ours, rparts, is_fit):
        """Each side follows from its own tree's rules, whose differences are explained above."""
        counts = np.bincount(mine[0].apply(X) + 1, minlength=3)[1:]
        final = np.array([theirs["left"]["n"], theirs["right"]["n"]])
        majority = counts if is_fit else final
        default = NO_SIDE if majority[0] == majority[1] else majority.argmax()
        by_us, by_rpart = route(mine, queries), route(recorded, queries)
        assert (rparts == np.where(by_rpart == NO_SIDE, default, by_rpart)).all()
        assert (ours == by_us)[by_us != NO_SIDE].all()
        assert (counts[ours[by_us == NO_SIDE]] == counts.max()).all()
        unplaced = (ours != rparts) & (by_us == NO_SIDE) & (by_rpart == NO_SIDE)
        assert default == NO_SIDE or not unplaced.any()
        self.seen[STRANDED] += unplaced.sum()

    def compare_predictions(self, model, ours, blanked):
        if not blanked.any():
            return
        tree, recorded = model.tree_, self.result["blanked"]
        cut = tree.cut(np.arange(tree.node_count) == ours)[0]
        predicted = cut.predict(model._encode(self.data.blanked[blanked]))
        if self.classes:
            predicted = pd.DataFrame(predicted, columns=model.classes_)
            predicted = predicted.reindex(columns=self.classes, fill_value=0)
            np.testing.assert_allclose(predicted, np.array(recorded["proba"])[blanked], atol=1e-9)
        else:
            np.testing.assert_allclose(predicted[:, 0], np.array(recorded["value"])[blanked])
        self.seen[SAME_PREDICTION] += blanked.sum()


@cache
def walked(name, setting):
    return Walk(name, setting)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", reference.names("rpart"))
def test_each_node_is_rparts_or_differs_for_a_known_cause(name, setting):
    walk = walked(name, setting)
    n_splits = walk.seen[SAME_SPLIT] + walk.seen[TIE] + walk.seen[MISSED_SUBSET]
    assert n_splits == walk.result["nodes"] - walk.result["leaves"]
    n_lost = len(walk.data.X) - walk.seen[SAME_PREDICTION]
    assert n_lost == 0 or walk.seen.keys() & {LOST_SURROGATE, STRANDED}
    assert 0 <= n_lost < 0.15 * len(walk.data.X)


@pytest.mark.parametrize(
    ("cause", "names"),
    [
        (MISSED_SUBSET, {"cu.summary"}),
        (LOST_SURROGATE, {"cpu.with.vendor", "credit-g", "cu.summary", "soybean"}),
        (STRANDED, {"contact-lenses", "cu.summary"}),
        (DROPPED, {"vote"}),
        (TIED_LEVEL, {"credit-g"}),
    ],
)
def test_where_each_cause_shows(cause, names):
    walks = [walked(name, setting) for name in reference.names("rpart") for setting in SETTINGS]
    assert {walk.data.name for walk in walks if walk.seen[cause]} == names
