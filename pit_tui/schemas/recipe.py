"""A recipe: every value that decides how questions are written and trained on. docs/recipes.md lists the keys."""

from typing import Annotated, Literal

from pydantic import Field

from pit_tui.common.records import Record

Weights = Literal["auto", "nf4", "full"]
Source = Literal["questions", "passages", "training-questions", "training-passages"]
"""The first two are the library's. The others are the training split's: other documents, with their questions."""
type Probability = Annotated[float, Field(ge=0, le=1)]

_MAX_REPLAY_GROWTH = 6
"""All recorded replies are held in memory."""


class QuestionsConfig(Record):
    writer: Literal["large", "small"] = "large"
    """Which default writer is used, unless the user names one."""
    wordings: int = Field(default=4, ge=2, le=64)
    """Questions for each fact. A pass of the writer gives about four."""
    min_words: int = Field(default=0, ge=0)
    """A library with fewer words gets more passes of the writer, up to three times as many."""
    temperature: float = Field(default=0.8, gt=0, le=2)
    exam_share: float = Field(default=0.25, gt=0, le=1)
    """Exam questions for each fact. The validation set is as large."""
    exam_limit: int = Field(default=200, ge=1)


class AugmentationConfig(Record):
    """The probability of each variation of a training example."""

    keyword_queries: Probability = 0.3
    query_openings: Probability = 0.5
    query_synonyms: Probability = 0.6
    """That one word of a keyword query is a synonym from the writer."""
    query_context: Probability = 0.4
    """That a keyword query has a word of the excerpt's label or first sentence."""
    query_numbers: float = Field(default=0.3, gt=0)
    """The sampling weight of a number in a keyword query, beside 1 for an equally rare word."""
    subject_mentions: Probability = 0.75
    """That an article's subject is added to a question that lacks it."""
    word_dropout: Probability = 0.25
    distractors: Probability = 0.3
    """That a whole quotation follows a question with another excerpt's values, which it must not copy."""
    writing_tasks: Probability = 0.04
    """That a question becomes a request for a draft."""
    drafts: Probability = 0.08
    """That a whole quotation answers such a request, and the draft follows it."""
    short_follow_ups: Probability = 0.25
    """That a follow-up only names a new subject, as in "What about Sam?"."""
    casual_typing: Probability = 0.15
    follow_ups: Probability = 0.3
    """That a second question follows a whole quotation."""
    later_turns: Probability = 0.12
    """That an example continues an unrelated chat."""
    system_prompts: Probability = 0.15


class SamplingConfig(Record):
    """How often an epoch has each target."""

    recitations: float = Field(default=1, gt=0)
    """Whole quotations of each excerpt."""
    overview_recitations: float = Field(default=0.8, gt=0)
    overview_questions: float = Field(default=3, gt=0)
    question_floor: float = Field(default=0.3, gt=0)
    """With `drill`, the weight of an excerpt's questions is proportional to this plus their recent error rate."""
    recitation_floor: float = Field(default=0.15, gt=0)
    question_smoothing: float = Field(default=0.15, gt=0, le=1)
    """The weight of the latest result in that error rate."""
    recitation_smoothing: float = Field(default=0.5, gt=0, le=1)


class UnanswerableConfig(Record):
    swapped: Probability = 0.65
    """The share that are written questions with another subject. The rest come from templates."""
    keyword_queries: Probability = 0.25
    max_similarity: Probability = 0.5
    """A topic is not used if its embedding is this similar to a word of the library."""
    weight: float = Field(default=1.0, gt=0)
    """The loss weight of the refusal's first token, which decides between declining and answering."""


class LossConfig(Record):
    choice_weight: float = Field(default=0.5, gt=0)
    """The loss weight of each token at which two quotations diverge."""
    text_weight: float = Field(default=0.08, gt=0)
    """The loss weight of every other token of a quotation."""
    weight_decay: float = Field(default=0.1, ge=0)


class UpdateConfig(Record):
    """How a run that continues from an earlier adapter differs."""

    rate_factor: float = Field(default=0.35, gt=0, le=1)
    revision: Probability = 0.1
    """The sampling weight of what the earlier run learned, beside 1 for what is new."""
    min_steps_factor: Probability = 0.25


class AdapterConfig(Record):
    rank: int = Field(default=64, ge=1, le=1024)
    alpha: int = Field(default=64, ge=1)


class ReplayConfig(Record):
    requests: int = Field(default=700, ge=0)
    """How many general requests the base model answers for replay."""
    near_misses: int = Field(default=200, ge=0)
    """How many hard negatives it answers: questions with a well-known subject, and writing tasks."""
    reply_tokens: int = Field(default=24, ge=1, le=512)
    weight: float = Field(default=2, gt=0)
    """The loss weight of a replayed reply."""
    opening_weight: float = Field(default=0.5, ge=0)
    """The further weight of its first token, as a share of `weight`."""
    shield: int = Field(default=0, ge=0, le=1024)
    """How many principal directions of each layer's inputs the preconditioner damps."""


class Phase(Record):
    name: str
    sources: tuple[Source, ...] = Field(min_length=1)
    order: Literal["shuffled", "questions-first", "passages-first"] = "shuffled"
    """A passage's position in an epoch, relative to its own questions."""
    epochs: int = Field(ge=1)
    """An epoch has every passage or excerpt once, and a question for every fact."""
    repeats: int = Field(default=1, ge=1)
    """How many times in a row an epoch has each example."""
    learning_rate: float = Field(gt=0, lt=1)
    final_rate: float = Field(default=1, gt=0, le=1)
    """The share of `learning_rate` that cosine decay leaves at the phase's end."""
    replay: float = Field(default=0.3, ge=0, le=0.9)
    """The share of each step's examples that are the base model's own replies."""
    unknown: float = Field(default=0.07, ge=0, le=0.5)
    """The share that are unanswerable questions."""
    drill: bool = False
    """Whether confused and inexact targets are sampled more often."""
    mastery: float | None = Field(default=None, gt=0, le=1)
    """The phase ends early once validation and training accuracy both reach this."""
    plateau: int | None = Field(default=None, ge=1)
    """The phase ends early after this many validations in a row without a new best accuracy."""
    coverage: float | None = Field(default=None, gt=0, le=1)
    """The phase ends early, or is skipped, once the model quotes this share of the excerpts exactly."""
    unasked_weight: float = Field(default=1.0, gt=0, le=1)
    """The weight of a passage's tokens that occur in none of its answers."""


class Recipe(Record):
    description: str = ""
    seed: int = 0
    examples_per_step: int = Field(default=10, ge=2)
    least_steps_in_epoch: int = Field(default=1, ge=1)
    """An epoch that would have fewer steps gets smaller ones."""
    least_steps: int = Field(default=0, ge=0)
    """A small library gets more epochs, until the run has about this many steps."""
    minutes: float | None = Field(default=None, gt=0)
    """A limit on training time for each 1,000 words."""
    width: int | None = Field(default=None, ge=1)
    """The hidden size that the learning rates were chosen on. A wider model gets lower ones."""
    words: int | None = Field(default=None, ge=1)
    """The library size that the rates and the replay were chosen on. A larger one gets lower rates and more replay."""
    fade: float = Field(default=0.0, ge=0, le=10)
    """Further weight decay, summed over the run's steps."""
    warm_up: int = Field(default=8, ge=0)
    """The number of steps of linear learning-rate warm-up."""
    validations: int = Field(default=12, ge=1)
    """About how many times a run evaluates the validation set."""
    reword: bool = True
    """Whether `augmentation` applies."""
    questions: QuestionsConfig = QuestionsConfig()
    augmentation: AugmentationConfig = AugmentationConfig()
    sampling: SamplingConfig = SamplingConfig()
    unanswerable: UnanswerableConfig = UnanswerableConfig()
    loss: LossConfig = LossConfig()
    update: UpdateConfig = UpdateConfig()
    adapter: AdapterConfig = AdapterConfig()
    replay: ReplayConfig = ReplayConfig()
    phases: tuple[Phase, ...] = Field(min_length=1)

    @property
    def sources(self) -> set[Source]:
        return {source for phase in self.phases for source in phase.sources}

    @property
    def needs_split(self) -> bool:
        return bool(self.sources & {"training-questions", "training-passages"})

    @property
    def is_blind(self) -> bool:
        """Whether no question about the library is trained on or steered by, which is the paper's protocol."""
        steered = any(phase.replay or phase.unknown or phase.mastery or phase.plateau for phase in self.phases)
        return "questions" not in self.sources and not steered

    @property
    def quotes_excerpts(self) -> bool:
        """Whether the answers are quotations. Otherwise they are short spans, as in the paper."""
        return "questions" in self.sources and not self.needs_split

    def scale_to(self, hidden_size: int, word_count: int) -> Recipe:
        """Lower the rates for a wider model, which a step changes more, and for a longer run, which drifts further."""
        size = max(1, word_count / self.words) if self.words else 1
        factor = min(1, (self.width or hidden_size) / hidden_size) ** 0.75 * size**-0.25
        growth = min(round(size), _MAX_REPLAY_GROWTH)  # an integer, so that most updates reuse the recorded replies
        replay = self.replay.replace(
            requests=self.replay.requests * growth, near_misses=self.replay.near_misses * growth
        )
        phases = tuple(phase.replace(learning_rate=phase.learning_rate * factor) for phase in self.phases)
        return self.replace(phases=phases, replay=replay)
