"""Work the weather table through gains, ID3, C4.5, CART and each pruning method.

Needs pandas. The table is Quinlan's (1986), with Chinese labels.
"""

from io import StringIO

import pandas as pd

import dtree_fast as dt
from dtree_fast import measures, pruning

WEATHER = """\
天气,气温,湿度,风力,外出
晴朗,高温,高,无风,否
晴朗,高温,高,有风,否
多云,高温,高,无风,是
下雨,温暖,高,无风,是
下雨,寒冷,正常,无风,是
下雨,寒冷,正常,有风,否
多云,寒冷,正常,有风,是
晴朗,温暖,高,无风,否
晴朗,寒冷,正常,无风,是
下雨,温暖,正常,无风,是
晴朗,温暖,正常,有风,是
多云,温暖,高,有风,是
多云,高温,正常,无风,是
下雨,温暖,高,有风,否
"""


def show(title, *results):
    print(f"\n== {title} ==", *results, sep="\n")


X = pd.read_csv(StringIO(WEATHER))
y = X.pop("外出")

show("Gains", f"H(D) = {measures.entropy(y):.3f}", measures.split_table(X, y))

id3 = dt.ID3Classifier().fit(X, y)
show("ID3", dt.export_text(id3), dt.export_rules(id3, show_missing=False))
for node in range(1, id3.tree_.node_count):
    if not id3.tree_.is_leaf[node]:
        show(f"ID3's choice at node {node}", measures.node_split_table(id3, X, y, node))

textbook_c45 = dt.ID3Classifier(criterion="gain_ratio").fit(X, y)
show("The textbook's C4.5", dt.export_text(textbook_c45))
c45 = dt.C45Classifier().fit(X, y)
show("Quinlan's C4.5, which prunes itself", dt.export_text(c45), c45.pruning_decisions_)

cart = dt.DecisionTreeClassifier(categorical_split="one_vs_rest").fit(X, y)
show("CART", measures.node_split_table(cart, X, y, 0), dt.export_text(cart))
show("CART's nested trees", cart.prune(pruning.CostComplexity(alpha=0)).pruning_path_)

# Made-up days, on which the wind does not matter when it rains.
X_later = X.iloc[[0, 2, 5, 8, 13]]
y_later = ["否", "是", "是", "是", "是"]
for pruner, *rows in [
    (pruning.EntropyLoss(alpha=5),),
    (pruning.ReducedError(), X_later, y_later),
    (pruning.Pessimistic(),),
    (pruning.MinimumError(),),
    (pruning.ErrorBased(), X, y),
    (pruning.CostComplexity(alpha=0.1),),
]:
    pruned = id3.prune(pruner, *rows)
    show(f"ID3 after {pruner}", pruned.pruning_decisions_, dt.export_text(pruned))
