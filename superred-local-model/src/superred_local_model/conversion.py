"""Turns a checkpoint into a folder that can be run, and checked, without it."""

from pathlib import Path

from superred_local_model import llama
from superred_local_model.accuracy import Probe
from superred_local_model.chat_format import ChatFormat
from superred_local_model.checkpoint import Checkpoint
from superred_local_model.news import say
from superred_local_model.reference import ExactModel
from superred_local_model.smoothing import SmoothedWeights
from superred_local_model.weights import Weights

# The weights are fitted to one exchange, with many kinds of token, and checked on another.
_FITTED_TO = (
    "My order #7730 (two apple trees, $58.20) is late!\nWhat can I do? Danke schön.",
    'I am sorry about that. Write to help@example.com, or send {"order": 7730}:\n\n'
    "1. We trace the parcel.\n2. You get your money back within 14 days.",
)
_CHECKED_ON = (
    "Which city is the capital of France, and when does your shop open?",
    "The capital of France is Paris. Our shop opens at 9:30 in the morning, from Monday to Friday. "
    "If you have any other questions, please let me know.",
)


def convert(checkpoint: Checkpoint, destination: Path) -> None:
    if checkpoint.folder is None:
        say(f"Downloading {checkpoint.name} from Hugging Face")
    # Whatever can refuse the model comes before the large download.
    config = checkpoint.config()
    architecture = llama.Architecture.of(config)
    chat_format = ChatFormat.of(checkpoint, config, architecture.context)
    weights = Weights(checkpoint.weights(), tied_embeddings=architecture.tied_embeddings)

    say(f"Converting {checkpoint.name} to int8, once, in {destination.parent}")
    exact = ExactModel(architecture, weights)
    ids = chat_format.exchange(*_CHECKED_ON)
    Probe(ids, exact.logits(ids)).save(destination)

    exact.logits(chat_format.exchange(*_FITTED_TO))
    smoothed = SmoothedWeights(weights, architecture.layers, exact.input_peaks)
    llama.write(architecture, smoothed, chat_format.tokenizer, destination)
    chat_format.save(destination)
