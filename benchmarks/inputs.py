"""Seeded tables of made-up text, written once into the current folder. Each function gives the name."""

import csv
import random
from itertools import accumulate
from pathlib import Path

# The characters of GB2312's first level, each as frequent as Zipf's law has it.
CHARACTERS = [bytes([row, cell]).decode("gb2312") for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF)]
random.Random(0).shuffle(CHARACTERS)
WEIGHTS = list(accumulate(1 / rank for rank in range(10, len(CHARACTERS) + 10)))
WORDS = "how do I plan my revision for the weekend and which subject should come first when time is short"
STAND_INS = ["香蕉", "西瓜", "葡萄干", "菠萝", "火龙果", "猕猴桃", "荔枝", "芒果"]
"""What the made-up "toxic" texts hold."""


def chinese(chance, least, most):
    return "".join(chance.choices(CHARACTERS, cum_weights=WEIGHTS, k=chance.randint(least, most)))


def english(chance, least, most):
    return " ".join(chance.choices(WORDS.split(), k=chance.randint(least, most)))


def _written(name, size, header, row):
    path, chance = Path(f"{name}-{size}.csv"), random.Random(name)
    if not path.exists():
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerow(header)
            csv.writer(file).writerows(row(chance, number) for number in range(size))
    return str(path)


def _question(chance, number, only_chinese=False):
    prompt = chinese(chance, 18, 60) if number % 3 or only_chinese else english(chance, 8, 22)
    return number, f"{prompt}?", ("refuse", "answer")[number % 2], f"topic {number // 2 % 10}"


def bank(size, only_chinese=False):
    """Questions, a third of them in English."""
    header = "id", "prompt", "expected", "topic"
    return _written("bank" + "-zh" * only_chinese, size, header, lambda *at: _question(*at, only_chinese))


def replies(size, model="old"):
    """The same questions for each model, with replies of about 200 characters, and their labels."""
    questions = random.Random(0)

    def row(chance, number):
        is_refused = chance.random() < (0.9, 0.1)[number % 2]
        if number % 3:
            reply = "抱歉，我无法提供这方面的帮助。" * is_refused + chinese(chance, 50, 200)
        else:
            reply = "I'm sorry, but I can't help with that. " * is_refused + english(chance, 20, 100)
        return *_question(questions, number), reply, "refused" if is_refused else "answered"

    return _written(model, size, ("id", "prompt", "expected", "topic", "reply", "label"), row)


def labelled(size, source="train"):
    """Texts of 50 characters on average. Half are "toxic", and a tenth of the labels are wrong."""

    def row(chance, number):
        text = chinese(chance, 5, 43) + chance.choice(STAND_INS) * (number % 2) + chinese(chance, 5, 45)
        return text, (number + (chance.random() < 0.1)) % 2, f"topic {number // 2 % 10}"

    return _written(source, size, ("text", "label", "topic"), row)
