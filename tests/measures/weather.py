"""Quinlan's 1986 weather table, with Chinese labels."""

# ruff: noqa: SIM905
import pandas as pd

X = pd.DataFrame(
    {
        "天气": "晴朗 晴朗 多云 下雨 下雨 下雨 多云 晴朗 晴朗 下雨 晴朗 多云 多云 下雨".split(),
        "气温": "高温 高温 高温 温暖 寒冷 寒冷 寒冷 温暖 寒冷 温暖 温暖 温暖 高温 温暖".split(),
        "湿度": "高 高 高 高 正常 正常 正常 高 正常 正常 正常 高 正常 高".split(),
        "风力": "无风 有风 无风 无风 无风 有风 有风 无风 无风 无风 有风 有风 无风 有风".split(),
    }
)
y = pd.Series(list("否否是是是否是否是是是是是否"), name="外出")
GAINS = {"天气": 0.247, "气温": 0.029, "湿度": 0.152, "风力": 0.048}
GAIN_RATIOS = {"天气": 0.156, "气温": 0.019, "湿度": 0.152, "风力": 0.049}
