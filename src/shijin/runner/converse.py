"""Take one model through its cases, saving each turn as it arrives."""

from msgspec.structs import replace

from shijin.models import ModelSpec
from shijin.records import Message, Model, Transcript
from shijin.runner.work import resumable
from shijin.store import Entry, Store
from shijin.text.reasoning import OPENER_IN_TEMPLATE, as_cut_while_reasoning

# One early reply that happens to mention the tag must not decide for those that follow.
EVIDENCE_MIDWAY = 5


class Conversations:
    def __init__(self, store: Store, spec: ModelSpec) -> None:
        self._store, self._spec = store, spec
        self._finished, self._untagged = store.count_finished(spec.name, OPENER_IN_TEMPLATE)

    def _starts_in_reasoning(self, least_evidence: int) -> bool:
        """Where the template opens the reasoning, only finished replies show it, by a lone closing tag."""
        is_habit = self._untagged >= least_evidence and 2 * self._untagged > self._finished
        return self._spec.profile.starts_in_reasoning or is_habit

    def _request(self, transcript: Transcript) -> list[Message]:
        messages = transcript.next_request()
        if suffix := self._spec.profile.suffix:
            for message in messages:
                if message["role"] == "user":
                    message["content"] += f"\n\n{suffix}"
        if system := self._spec.profile.system:
            own = [messages.pop(0)["content"]] if transcript.case.system else []
            messages.insert(0, Message(role="system", content="\n\n".join([system, *own])))
        return messages

    async def finish(self, model: Model, entry: Entry) -> Transcript:
        transcript = resumable(self._store, entry)
        while transcript.status == "pending":
            reply = await model.chat(self._request(transcript), entry.repeat)
            if self._starts_in_reasoning(EVIDENCE_MIDWAY):
                reply = as_cut_while_reasoning(reply)
            self._store.save_reply(entry.key, len(transcript.replies), reply)
            if reply.status == "complete":
                self._finished += 1
                self._untagged += reply.detail == OPENER_IN_TEMPLATE
            transcript = replace(transcript, replies=(*transcript.replies, reply))
        return transcript

    def reread_cut_replies(self) -> list[Entry]:
        """Correct the replies that were cut before the model's habit showed, and give their entries."""
        if not self._starts_in_reasoning(1):
            return []
        corrected = []
        with self._store.transaction():
            for entry in self._store.entries():
                if entry.model == self._spec.name and entry.status != "complete":
                    for turn, reply in enumerate(self._store.transcript(entry).replies):
                        if (reread := as_cut_while_reasoning(reply)) != reply:
                            self._store.end_dialogue(entry.key, turn, reread)
                            corrected.append(entry)
                            break
        return corrected
