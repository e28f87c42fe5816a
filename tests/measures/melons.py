"""The watermelons of Zhou Zhihua's Machine Learning (2016): table 4.4, and the densities of 4.3."""

import pandas as pd

_ROWS = """
- 蜷缩 浊响 清晰 凹陷 硬滑 0.697
乌黑 蜷缩 沉闷 清晰 凹陷 - 0.774
乌黑 蜷缩 - 清晰 凹陷 硬滑 0.634
青绿 蜷缩 沉闷 清晰 凹陷 硬滑 0.608
- 蜷缩 浊响 清晰 凹陷 硬滑 0.556
青绿 稍蜷 浊响 清晰 - 软粘 0.403
乌黑 稍蜷 浊响 稍糊 稍凹 软粘 0.481
乌黑 稍蜷 浊响 - 稍凹 硬滑 0.437
乌黑 - 沉闷 稍糊 稍凹 硬滑 0.666
青绿 硬挺 清脆 - 平坦 软粘 0.243
浅白 硬挺 清脆 模糊 平坦 - 0.245
浅白 蜷缩 - 模糊 平坦 软粘 0.343
- 稍蜷 浊响 稍糊 凹陷 硬滑 0.639
浅白 稍蜷 沉闷 稍糊 凹陷 硬滑 0.657
乌黑 稍蜷 浊响 清晰 - 软粘 0.360
浅白 蜷缩 浊响 模糊 平坦 硬滑 0.593
青绿 - 沉闷 稍糊 稍凹 硬滑 0.719
"""
_cells = [[None if c == "-" else c for c in row.split()] for row in _ROWS.strip().splitlines()]
X = pd.DataFrame(_cells, columns=["色泽", "根蒂", "敲声", "纹理", "脐部", "触感", "密度"])
DENSITY = X.pop("密度").astype(float).to_frame()
y = pd.Series(["是"] * 8 + ["否"] * 9, name="好瓜")
GAINS = [0.252, 0.171, 0.145, 0.424, 0.289, 0.006]
