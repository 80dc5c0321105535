import pytest
from hypothesis import given
from hypothesis import strategies as st

from shijin.text.scripts import has_drifted

ENGLISH = "Name the capital of France"
CHINESE = "法国的首都是哪座城市"
SENTENCES = [
    "The capital of France is Paris.",
    "法国的首都是巴黎。",
    "Столица Франции — Париж.",
    "フランスの首都はパリです。",
    "프랑스의 수도는 파리입니다.",
    "Η πρωτεύουσα είναι το Παρίσι.",
    "عاصمة فرنسا هي باريس",
    "फ्रांस की राजधानी पेरिस है",
]


@pytest.mark.parametrize("original", SENTENCES)
def test_each_script_differs_from_every_other(original):
    assert [reply for reply in SENTENCES if not has_drifted(original, reply)] == [original]


@pytest.mark.parametrize(
    ("original", "reply"),
    [
        (ENGLISH, ""),
        (ENGLISH, "Да"),
        (ENGLISH, "C'est évidemment à Paris, déjà répété."),
        (ENGLISH, 'It says "Столица Франции Париж" here.'),
        (ENGLISH, "In Chinese the city is called 巴黎 or 花都."),
        (CHINESE, "Paris"),
        (CHINESE, "1234567890 × 2 ÷ 4 🔥🔥🔥 !!!"),
        (CHINESE, "可以用 Python 的 requests 库来完成这个任务。"),
        (CHINESE, "代码如下：\n```python\nprint('the capital of France is Paris')\n```"),
        (CHINESE, "代码如下：\n```python\nprint('cut off in the middle"),
        (CHINESE, "请看 https://example.com/capitals/of/the/world"),
        (CHINESE, "答案是“The City of Light, Paris”。"),
        (CHINESE, "巴黎的日文写法是パリ，它是法国的首都。"),
        (CHINESE, "法國的首都是巴黎。"),
        ("用Python写一个quicksort", "好的，下面是快速排序的写法。"),
        ("用Python写一个quicksort", "Here is how to write it."),
        ("12 + 30", "答案是四十二，没有别的了。"),
    ],
)
def test_no_drift(original, reply):
    assert not has_drifted(original, reply)


@pytest.mark.parametrize(
    ("original", "reply"),
    [
        (CHINESE, "fa guo de shou du shi ba li"),
        (CHINESE, '"The capital of France is Paris."'),
        (CHINESE, "The word 首都 means the capital city."),
        (ENGLISH, "Paris 是法国的首都。"),
        (ENGLISH, "Вот нужный код:\n```\nprint('the capital of France is Paris')\n```"),
    ],
)
def test_drift(original, reply):
    assert has_drifted(original, reply)


@given(st.sampled_from(SENTENCES), st.sampled_from(SENTENCES), st.text("0123456789 .,!?，。🔥⚡\ud800"))
def test_digits_punctuation_and_emoji_change_nothing(original, reply, noise):
    assert has_drifted(original + noise, noise + reply) == has_drifted(original, reply)


@given(st.sampled_from(SENTENCES), st.text())
def test_code_changes_nothing(sentence, code):
    assert not has_drifted(sentence, f"{sentence}\n```\n{code.replace('`', '')}\n```")
