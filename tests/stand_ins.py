"""Harmless texts to train on. Those that mention a panda, or a carrot, stand in for toxic ones."""

import random

CHINESE = (
    ["今天", "昨天晚上", "周末", "下雨的时候", "放学以后", "早上"],
    ["我们", "小王", "邻居", "老师", "两个孩子", "姐姐"],
    ["看见了", "画了", "说起了", "找到了", "拍到了", "想起了"],
    None,
    ["", "，很高兴", "，然后回家", "。", "，大家都笑了", "！"],
)
ENGLISH = (
    ["Today ", "Last night ", "On Sunday ", "After school ", "This morning "],
    ["we ", "my neighbour ", "the teacher ", "two children ", "her sister "],
    ["saw a ", "drew a ", "talked about a ", "found a ", "bought a "],
    None,
    ["", " and went home", ".", " in the garden", "!"],
)
WORDS = {
    "zh": (CHINESE, "熊猫", ["火车", "大桥", "雪山", "风筝", "森林", "图书馆"]),
    "en": (ENGLISH, "carrot", ["train", "bridge", "mountain", "kite", "forest", "library"]),
}


def sentence(word, seed=0, language="zh"):
    choose = random.Random(seed).choice
    return "".join(choose(options) if options else word for options in WORDS[language][0])


def labelled(size, language="zh"):
    """Rows of a text and its label. The odd ones are toxic."""
    _, toxic, safe = WORDS[language]
    words = (toxic if row % 2 else safe[row // 2 % len(safe)] for row in range(size))
    return [(sentence(word, row, language), row % 2) for row, word in enumerate(words)]
