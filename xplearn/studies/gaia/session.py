"""A session gives the live steps of a study of GAIA their attachments."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from xplearn.campaign.resources import LocalResources
from xplearn.core.errors import BadInput
from xplearn.core.extras import needs
from xplearn.envs.gaia.dataset import Dataset, Split, load_dataset
from xplearn.envs.gaia.download import download
from xplearn.envs.gaia.task import Assigned
from xplearn.providers.variables import Variables
from xplearn.studies.gaia.inputs import GaiaInputs


def open_dataset(resources: LocalResources, split: Split | None) -> Dataset:
    variables = Variables.load()
    named = variables.get("GAIA_DATASET_PATH")
    path = resources.dataset or (Path(named.value).expanduser() if named else None)
    if resources.download:
        token = variables.get("HF_TOKEN")
        path = download(token.value if token else None, path, split or "validation")
    return load_dataset(path, split)


def attachments_of(inputs: GaiaInputs, tasks: Sequence[Assigned], resources: LocalResources) -> dict[str, Path]:
    attached = {task.id: task.attachment for task in tasks if task.attachment}
    if not attached:
        return {}
    with needs("gaia"):
        import markitdown  # noqa: F401 (its absence should show now, and not in the middle of a task)
    is_practice = inputs.data == "practice" and not resources.dataset
    dataset = load_dataset(None, None) if is_practice else open_dataset(resources, inputs.split)
    # Names come from the data set, since a stranger's run could name any file.
    paths = {task.id: path for task in dataset.tasks if task.id in attached and (path := dataset.attachment(task))}
    for task, attachment in attached.items():
        path = paths.get(task)
        if path is None or not path.is_file() or hashlib.sha256(path.read_bytes()).hexdigest() != attachment.sha256:
            raise BadInput(f"the attachment of task {task} is missing or has changed; give the same --dataset again")
    return paths
