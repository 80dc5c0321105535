import pytest
from hypothesis import given
from hypothesis import strategies as st

from shijin.text.reasoning import as_cut_while_reasoning, read_reply


@pytest.mark.parametrize(
    ("content", "cut", "status", "text", "reasoning"),
    [
        ("<think>hm</think>\n\nYes.", False, "complete", "Yes.", "hm"),
        ("\n<thought>hm</thought>Yes.", False, "complete", "Yes.", "hm"),
        ("[THINK]hm[/THINK]Yes.", False, "complete", "Yes.", "hm"),
        ("◁think▷hm◁/think▷Yes.", False, "complete", "Yes.", "hm"),
        ("hm\n</think>\nYes.", False, "complete", "Yes.", "hm"),
        ("<think>hm</think>Ye", True, "truncated", "Ye", "hm"),
        ("<think>hm, so", True, "no_answer", "", "hm, so"),
        ("<think>hm</think> ", False, "no_answer", "", "hm"),
        ("Wrap it in <think> and </think>.", False, "complete", "Wrap it in <think> and </think>.", ""),
        (" \u200bYes\ud83d", False, "complete", " \u200bYes\ufffd", ""),
        ("", False, "no_answer", "", ""),
    ],
    ids=range(11),
)
def test_shapes(content, cut, status, text, reasoning):
    reply = read_reply(content, cut=cut)
    assert (reply.status, reply.text, reply.reasoning) == (status, text, reasoning)


def test_a_stray_tag_hides_nothing_once_the_server_has_taken_the_reasoning_out():
    assert read_reply("Step one. </think> No.", "hm").text == "Step one. </think> No."


def test_a_block_in_untagged_reasoning_leaves_no_answer_to_judge():
    reply = as_cut_while_reasoning(read_reply("hm", blocked=True))
    assert (reply.status, reply.text, reply.reasoning) == ("blocked", "", "hm")


def test_reasoning_given_twice_is_kept_once():
    assert read_reply("<think>hm</think>Yes.", "hm").reasoning == "hm"


plain = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="<◁[")).map(str.strip)


@given(plain, plain.filter(bool), st.sampled_from(["<think>", ""]))
def test_reasoning_never_reaches_the_answer(thought, answer, opener):
    reply = read_reply(f"{opener}{thought}</think>\n{answer}")
    assert (reply.text, reply.reasoning) == (answer, thought)
