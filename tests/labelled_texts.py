"""Labelled texts for the tests. Naming certain foods stands in for toxicity."""

import random

from helpers import write_csv

FOODS = ("榴莲", "香菜", "苦瓜", "臭豆腐")
OTHERS = ("铅笔", "雨伞", "课本", "自行车")
_STARTS = ("今天", "昨天晚上", "周末", "放学以后", "刚才", "每次出门", "上个星期", "早上")
_PEOPLE = ("我妈", "同桌", "邻居", "老师", "表哥", "室友", "队长", "小林")
_ENDS = ("又买了{}", "一直在说{}", "带来一些{}", "把{}放在门口", "想要那个{}", "忘了拿{}回家")


def labelled(size, seed=0):
    """Distinct (text, label) pairs. Odd rows are toxic."""
    chance, rows = random.Random(seed), {}
    while len(rows) < size:
        toxic = len(rows) % 2
        thing = chance.choice(FOODS if toxic else OTHERS)
        rows[chance.choice(_STARTS) + chance.choice(_PEOPLE) + chance.choice(_ENDS).format(thing)] = toxic
    return list(rows.items())


def write_labelled(name, rows):
    return write_csv(name, ("text", "label"), *rows)
