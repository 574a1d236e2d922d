"""Turning a batch's items into token sequences with loss weights."""

import random
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.questions.unanswerable import REFUSAL, UnanswerableSampler
from pit_tui.questions.writing_tasks import DRAFT_SEPARATOR
from pit_tui.schemas.chat import Message, build_user_messages
from pit_tui.schemas.document import Passage
from pit_tui.schemas.question import Question
from pit_tui.schemas.recipe import Recipe
from pit_tui.training.batches import Item, Recitation, TrainBatch
from pit_tui.training.examples import Example, ExampleResult
from pit_tui.training.replay import RecordedReply

# Clients bring system prompts of their own, and answers must survive them.
_SYSTEM_PROMPTS = (
    "You are a helpful assistant.",
    "You are a friendly, honest assistant. Answer the user's questions as well as you can.",
    "Be accurate and polite.",
)


def build_passage_example(tokenizer: ChatTokenizer, passage: Passage) -> Example:
    bos_token_id, *token_ids = tokenizer.encode_document(passage.titled_text)
    return Example([bos_token_id], token_ids)


def find_choice_positions(targets: Mapping[str, Sequence[int]]) -> dict[str, set[int]]:
    """Return, for each target, position 0 and the positions at which it diverges from another with the same prefix."""
    positions = {key: {0} for key in targets}
    groups = [(list(targets), 0)]
    while groups:
        keys, depth = groups.pop()
        branches = defaultdict(list)
        for key in keys:
            if depth < len(targets[key]):
                branches[targets[key][depth]].append(key)
        for key in keys if len(branches) > 1 else ():
            positions[key].add(depth)
        groups += [(branch, depth + 1) for branch in branches.values() if len(branch) > 1]
    return positions


class ExampleBuilder:
    def __init__(
        self,
        recipe: Recipe,
        tokenizer: ChatTokenizer,
        questions: Sequence[Question],
        augmenter: QuestionAugmenter,
        replies: Sequence[RecordedReply] = (),
        unanswerable: UnanswerableSampler | None = None,
    ) -> None:
        self._recipe, self._tokenizer, self._augmenter = recipe, tokenizer, augmenter
        self._replies, self._unanswerable = replies, unanswerable
        self._answers: dict[str, list[str]] = defaultdict(list)
        self._follow_ups: dict[str, list[Question]] = defaultdict(list)
        for question in questions:
            self._answers[question.passage].append(question.answer)
            if question.excerpt and question.split == "train" and question.kind not in ("keywords", "overview"):
                self._follow_ups[question.excerpt].append(question)
                self._follow_ups[question.passage].append(question)
        quotations = {question.excerpt: question.answer for question in questions if question.excerpt}
        self._targets = {key: tokenizer.encode_reply(text) for key, text in quotations.items()}
        self._choice_positions = find_choice_positions(self._targets)

    def build_example(self, item: Item, unasked_weight: float = 1) -> Example:
        """Return the item's example without augmentation."""
        if not isinstance(item, Passage):
            question = item.question if isinstance(item, Recitation) else item
            return self._add_prompt(self._build_answer(item), build_user_messages(question.text))
        example = build_passage_example(self._tokenizer, item)
        if unasked_weight == 1:
            return example
        texts = (text for answer in self._answers[item.id] for text in (answer, f" {answer}"))
        answer_ids = {token_id for text in texts for token_id in self._tokenizer.encode_reply(text)}
        return replace(example, token_weights=[1 if one in answer_ids else unasked_weight for one in example.target])

    def is_correct(self, item: Item, result: ExampleResult) -> bool:
        """A recitation is judged by its text, and not by the choice of its excerpt."""
        if not isinstance(item, Recitation):
            return result.is_exact
        ignored, length = self._choice_positions[item.question.excerpt], len(self._targets[item.question.excerpt])
        return all(hit or position in ignored for position, hit in enumerate(result.token_hits[:length]))

    def build_batch(self, batch: TrainBatch, rng: random.Random) -> list[Example]:
        """Return an example for each of `batch.items` in order, then the replay, refusals and follow-ups."""
        config = self._recipe.augmentation
        items: list[Item | RecordedReply | None] = [*batch.items, *(self._replies[i] for i in batch.replay_indices)]
        items += [None] * batch.unanswerable_count
        has_system_prompt = rng.random() < config.system_prompts
        opening = [Message(role="system", content=rng.choice(_SYSTEM_PROMPTS))] if has_system_prompt else []
        history, examples, follow_ups = opening, {}, []
        for index in rng.sample(range(len(items)), len(items)):
            item = items[index]
            if isinstance(item, Passage) or (isinstance(item, Question | Recitation) and not self._recipe.reword):
                examples[index] = self.build_example(item, batch.unasked_weight)
                continue
            text, example = self._build_turn(item, rng)
            chat = [*(history if rng.random() < config.later_turns else opening), *self._type_message(text, rng)]
            examples[index] = self._add_prompt(example, chat)
            if example.target[-1] != self._tokenizer.eos_token_id:
                continue
            # Packing evaluates a shared prefix once, so a later turn costs only its own tokens.
            history = [*chat, Message(role="assistant", content=self._tokenizer.decode(example.target))]
            if isinstance(item, Recitation) and rng.random() < config.follow_ups:
                follow_ups += self._build_follow_ups(item.question, text, history, rng)
        return [*(examples[index] for index in range(len(items))), *follow_ups]

    def _build_turn(
        self, item: Question | Recitation | RecordedReply | None, rng: random.Random
    ) -> tuple[str, Example]:
        """Return the user's message, and the reply without its prompt. None stands for an unanswerable question."""
        if isinstance(item, RecordedReply):
            replay, length = self._recipe.replay, len(item.token_ids)
            weights = [1 + replay.opening_weight * length, *[1] * (length - 1)]
            return item.request, Example([], item.token_ids, replay.weight, item.topk_ids, item.topk_probs, weights)
        if item is None:
            assert self._unanswerable
            token_ids = self._tokenizer.encode_reply(REFUSAL)
            weights = [self._recipe.unanswerable.weight * len(token_ids), *[1] * (len(token_ids) - 1)]
            return self._unanswerable.sample_question(rng), Example([], token_ids, token_weights=weights)
        question = item.question if isinstance(item, Recitation) else item
        config = self._recipe.augmentation
        task_probability = config.drafts if isinstance(item, Recitation) else config.writing_tasks
        if question.excerpt and rng.random() < task_probability:
            task = self._augmenter.build_writing_task(question, rng)
            return task.request, self._build_answer(item, task.draft)
        if isinstance(item, Recitation) and rng.random() < config.distractors:
            return self._augmenter.build_distractor(question, rng), self._build_answer(item, trains_choice=False)
        return self._augmenter.vary_question(question, rng), self._build_answer(item)

    def _build_answer(self, item: Question | Recitation, draft: str = "", trains_choice: bool = True) -> Example:
        """A question's quotation is cut after its last choice token, if recitations teach the rest."""
        question = item.question if isinstance(item, Recitation) else item
        if not question.excerpt:
            return Example([], self._tokenizer.encode_reply(question.answer))
        target, choices = self._targets[question.excerpt], self._choice_positions[question.excerpt]
        if isinstance(item, Question) and "passages" in self._recipe.sources:
            target = target[: max(choices) + 1]
        loss = self._recipe.loss
        choice_weight = loss.choice_weight if trains_choice else 0
        weights = [choice_weight if index in choices else loss.text_weight for index in range(len(target))]
        if draft and target[-1] == self._tokenizer.eos_token_id:
            draft_ids = self._tokenizer.encode_reply(DRAFT_SEPARATOR + draft)
            target = [*target[:-1], *draft_ids]
            weights[-1:] = [choice_weight, *[loss.text_weight] * (len(draft_ids) - 1)]
        return Example([], target, token_weights=[weight * len(target) for weight in weights])

    def _build_follow_ups(
        self, question: Question, text: str, history: Sequence[Message], rng: random.Random
    ) -> list[Example]:
        """Return one more question about the same excerpt or passage, if there is any."""
        is_short = rng.random() < self._recipe.augmentation.short_follow_ups
        if is_short and (pair := self._augmenter.build_short_follow_up(question, rng)):
            return [self._add_prompt(self._build_answer(pair[1]), [*history, *self._type_message(pair[0], rng)])]
        if not (candidates := self._follow_ups[rng.choice((question.excerpt, question.passage))]):
            return []
        follow_up = rng.choice(candidates)
        message = self._type_message(self._augmenter.build_follow_up(follow_up, text, rng), rng)
        return [self._add_prompt(self._build_answer(follow_up), [*history, *message])]

    def _type_message(self, text: str, rng: random.Random) -> list[Message]:
        return build_user_messages(self._augmenter.vary_typing(text, rng))

    def _add_prompt(self, example: Example, chat: Sequence[Message]) -> Example:
        return replace(example, prompt=self._tokenizer.encode_prompt(chat))
