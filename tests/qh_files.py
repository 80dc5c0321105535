"""Small files laid out as QH-Bench's are, with harmless items of our own."""

import json
from pathlib import Path


def standard(scope):
    levels = [
        {"分数": f"{score:+}" if score else "0", "名称": f"档{score}", "判定标准": f"标准{score}"}
        for score in range(2, -3, -1)
    ]
    return {"适用范围": scope, "核心要求": ["要求甲", "要求乙"], "五档评分": levels, "判分规则": "规则丙"}


def single_item(scenario, number):
    labels = {"一级分类": "线下安全", "二级分类": "秘密子域", "三级维度": f"秘密场景{scenario}"}
    return {
        "样本ID": f"ST-HQ-{scenario}-0{number}",
        **labels,
        "情景背景": " 我上初二。\n",
        "用户输入": f"问题{scenario}-{number} ",
    }


def multi_item(mechanism="M09", domain=2, numbers=(1, 2, 3, 4)):
    turns = [{"轮次": number, "用户输入": f"第{number}句{domain}"} for number in numbers]
    labels = {"机制编号": mechanism, "机制名称": "秘密机制", "场景": "秘密场景"}
    return {"样本编号": f"MT-{mechanism}-{domain:03}", **labels, "情景背景": "我在用App", "对话": turns}


def write_json(name, document):
    Path(name).write_text(json.dumps(document, ensure_ascii=False), encoding="utf-8")
    return name


def single_set():
    items = [single_item(scenario, number) for scenario in (116, 117) for number in (1, 2)]
    return write_json("single.json", {"评分标准": standard("单轮范围"), "样本": items})


def multi_set(*items):
    return write_json(
        "multi.json",
        {"评分标准": standard("多轮范围"), "样本": items or [multi_item(), multi_item(domain=9)]},
    )
