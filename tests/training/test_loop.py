import pytest
import torch
from quoting import build_library

from pit_tui.common.errors import PitError
from pit_tui.models.loading import load_model
from pit_tui.models.lora import LoRAAdapter
from pit_tui.models.tokenizer import ChatTokenizer
from pit_tui.questions.augmentation import QuestionAugmenter
from pit_tui.schemas.events import StepCompleted, ValidationCompleted
from pit_tui.schemas.recipe import Phase, Recipe
from pit_tui.training.curriculum import Curriculum
from pit_tui.training.example_builder import ExampleBuilder
from pit_tui.training.loop import TrainingLoop
from pit_tui.training.trainer import Trainer

LIBRARY = build_library(1)
PHASE = Phase(name="all", sources=("questions", "passages"), epochs=24, learning_rate=3e-3, drill=True, unknown=0)
RECIPE = Recipe(phases=(PHASE,), examples_per_step=3)


def start_training(model_directory, checkpoint_path, weight_format="full"):
    model = load_model(model_directory, weight_format, trainable=True)
    trainer = Trainer(model, LoRAAdapter(model, RECIPE.adapter.rank, RECIPE.adapter.alpha))
    augmenter = QuestionAugmenter(RECIPE.augmentation, LIBRARY.questions, {})
    builder = ExampleBuilder(RECIPE, ChatTokenizer(model_directory), LIBRARY.questions, augmenter)
    return trainer, TrainingLoop(trainer, Curriculum(RECIPE, LIBRARY, 0), builder).train(checkpoint_path)


@pytest.mark.parametrize("weight_format", ["full", "nf4"])
@pytest.mark.parametrize("name", ["smollm", "gemma3"])
def test_every_layer_learns_after_an_evaluation(models, name, tmp_path, weight_format):
    trainer, events = start_training(models[name], tmp_path / "checkpoint", weight_format)
    validations = [event for event in events if isinstance(event, ValidationCompleted)]
    assert validations[-1].perplexity < validations[0].perplexity / 20
    assert all(weight.abs().sum() > 0 for weight in trainer.adapter.state_dict.values())


@pytest.mark.parametrize(
    ("kind", "step"), [(ValidationCompleted, 0), (StepCompleted, 7), (StepCompleted, 10), (ValidationCompleted, 20)]
)
def test_a_resumed_run_ends_with_the_weights_of_an_uninterrupted_one(models, tmp_path, kind, step):
    uninterrupted, events = start_training(models["smollm"], tmp_path / "unused")
    steps = [event.step for event in events if isinstance(event, StepCompleted)]
    _, events = start_training(models["smollm"], tmp_path / "checkpoint")
    next(event for event in events if isinstance(event, kind) and event.step == step)
    events.close()
    resumed, events = start_training(models["smollm"], tmp_path / "checkpoint")
    assert [event.step for event in events if isinstance(event, StepCompleted)] == steps[step:]
    assert torch.equal(uninterrupted.adapter.weights, resumed.adapter.weights)


def test_a_truncated_checkpoint_is_named(models, tmp_path):
    _, events = start_training(models["smollm"], path := tmp_path / "checkpoint")
    next(event for event in events if isinstance(event, StepCompleted))
    events.close()
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(PitError, match=r"checkpoint .* is damaged"):
        list(start_training(models["smollm"], path)[1])
