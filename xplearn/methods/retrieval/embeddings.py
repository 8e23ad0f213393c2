"""Sentence embeddings come from fastembed, which needs no torch."""

import hashlib
import sqlite3
import threading
import warnings
from collections.abc import Sequence
from contextlib import closing
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from xplearn.core.data import brief
from xplearn.core.errors import BadInput
from xplearn.core.words import is_mostly_latin
from xplearn.methods.retrieval.vectors import Vectors

# The maker's own repository is the usual name for this model; this one holds its ONNX export.
_EXPORTS = {"sentence-transformers/all-MiniLM-L6-v2": "Xenova/all-MiniLM-L6-v2"}
_WEIGHTS = "onnx/model.onnx"
_SIGNS_OF_MULTILINGUAL = ("multilingual", "-zh", "m3", "labse")
_FEW = 200
_loading = threading.Lock()


class Embedder:
    """The model is one that fastembed lists, or a Hugging Face repository with `onnx/model.onnx` and mean pooling."""

    def __init__(self, name: str, cache_file: Path | None = None) -> None:
        self.name = name if "/" in name else f"sentence-transformers/{name}"
        with _loading:
            self._model = _load(self.name, threads=1)
        self._cache_file = cache_file

    def can_read(self, text: str) -> bool:
        """Return whether the model can read the text. To an English one all Chinese is alike, and all would match."""
        return is_mostly_latin(text) or any(sign in self.name.lower() for sign in _SIGNS_OF_MULTILINGUAL)

    def embed(self, texts: Sequence[str]) -> Vectors:
        """Embed few texts in one thread, which on a busy machine is faster than several that wait for each other."""
        if len(texts) <= _FEW:
            return _embed_one(self._model, texts[0]) if len(texts) == 1 else _embed(self._model, texts)
        with _loading:
            on_all_cores = _load(self.name, threads=None)
        return _embed(on_all_cores, texts)

    def embed_kept(self, texts: Sequence[str]) -> Vectors:
        """Embed the texts through a cache. It is keyed by model and text, so no model gets another's vectors."""
        if self._cache_file is None:
            return self.embed(texts)
        keys = [hashlib.sha256(f"{self.name}\n{text}".encode()).digest() for text in texts]
        try:
            self._cache_file.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._cache_file, timeout=60)) as kept, kept:
                kept.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB NOT NULL)")
                found = [kept.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone() for key in keys]
                if missing := [row for row, vector in enumerate(found) if vector is None]:
                    for row, vector in zip(missing, self.embed([texts[row] for row in missing]), strict=True):
                        found[row] = (vector.tobytes(),)
                        kept.execute("INSERT OR IGNORE INTO vectors VALUES (?, ?)", [keys[row], found[row][0]])
        except sqlite3.Error as error:
            raise BadInput(f"{self._cache_file}: {error}; it is only a cache, and may be deleted") from None
        return np.frombuffer(b"".join(vector for (vector,) in found), dtype=np.float32).reshape(len(texts), -1)


def _embed(model: Any, texts: Sequence[str]) -> Vectors:
    vectors = np.array(list(model.embed(list(texts), batch_size=32)), dtype=np.float32)
    unit: Vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    return unit


@lru_cache(10_000)
def _embed_one(model: Any, text: str) -> Vectors:
    """Embed one text, and remember the result, since every method and seed of a study asks for the same tasks."""
    return _embed(model, [text])


@cache
def _load(name: str, threads: int | None) -> Any:
    from fastembed import TextEmbedding
    from huggingface_hub.utils import disable_progress_bars  # type: ignore[attr-defined]

    repository = _EXPORTS.get(name, name)
    try:
        with warnings.catch_warnings(action="ignore"), disable_progress_bars():
            return TextEmbedding(repository, threads=threads, specific_model_path=_folder_of(repository))
    except Exception as error:  # the hub, the tokenizer and the runtime each have their own errors
        reason = str(error).strip().partition("\n")[0][:200]
        raise BadInput(
            f"cannot load the embedding model {brief(name)}: {reason}; to search without one, give --retrieval keyword"
        ) from None


@cache
def _folder_of(repository: str) -> str | None:
    """Make the model known to fastembed and return its folder, or return None if fastembed fetches it itself."""
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    if any(repository.lower() == listed["model"].lower() for listed in TextEmbedding.list_supported_models()):
        return None
    # The hub is asked only the first time, so that a run needs no network for this.
    kept = try_to_load_from_cache(repository, _WEIGHTS)
    if isinstance(kept, str):
        folder = str(Path(kept).parents[1])
    else:
        folder = snapshot_download(repository, allow_patterns=["*.json", _WEIGHTS])
    TextEmbedding.add_custom_model(repository, PoolingType.MEAN, True, ModelSource(hf=repository), dim=0)
    return folder
