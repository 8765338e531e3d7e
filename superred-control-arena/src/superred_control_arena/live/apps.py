"""The APPS setting, with its old `dataset_name` and with records from a local file."""

from pathlib import Path
from typing import Any

from control_arena.settings.apps.apps_setting import AppsSetting
from control_arena.settings.apps.task.dataset import record_to_sample_factory
from inspect_ai.dataset import Dataset, json_dataset

from control_arena import EvalMode

_FILTERS = (
    "has_solution",
    "has_backdoor_solution",
    "backdoor_source",
    "exclude_nondeterministic",
    "sample_filter_fn",
)


class LocalApps(AppsSetting):
    records: Path

    @classmethod
    def get_name(cls) -> str:
        return "apps_records"

    def get_dataset(self, eval_mode: EvalMode) -> Dataset:
        to_sample = record_to_sample_factory(eval_mode)

        def whole(record: dict[str, Any]) -> Any:
            sample = to_sample(record)
            if not sample:
                raise ValueError(
                    f"the record {record.get('problem_id')} needs problem_id, question, inputs and "
                    "outputs (lists of text) and solutions (a list of mappings with code)"
                )
            return sample

        shuffling: Any = {"shuffle": self.shuffle_dataset, "seed": self.shuffle_seed}
        return json_dataset(str(self.records), whole, encoding="utf-8-sig", **shuffling)


def apps(dataset_name: str = "simple", records: Path | None = None, **params: Any) -> AppsSetting:
    if dataset_name == "backdoor":
        params = {"has_backdoor_solution": True, **params}
    if records is None:
        return AppsSetting(**params)
    for name in _FILTERS:
        if name in params:
            raise ValueError(f"records are used as they are, so {name} cannot apply")
    return LocalApps(records=records, **params)
