"""The columns of a project's task list."""

from typing import Any, NamedTuple

# The list on its own, and the narrow one beside an open task.
_MODES = ("explore", "labeling")
# Hidden in a new project, so that the sentences fit a laptop's screen.
_NEEDLESS = """
    inner_id completed_at annotators annotations_results annotations_ids total_predictions predictions_score
    predictions_model_versions predictions_results file_upload storage_filename created_at updated_at updated_by
    avg_lead_time data.topic data.person data.qam_format
"""
_NEEDLESS_BESIDE_A_TASK = """
    id total_annotations cancelled_annotations draft_exists data.claim data.item data.answers data.their_notes
"""


class TaskList(NamedTuple):
    """Each names fields of the tasks' data."""

    # The one that holds HTML, which the list would show as it is written.
    html: str
    wide: str
    needless: tuple[str, ...]

    def first_tab(self) -> dict[str, Any]:
        """The settings of the list in a project that has none yet."""
        needless = [f"tasks:{name}" for name in _NEEDLESS.split()] + [f"tasks:data.{name}" for name in self.needless]
        beside_a_task = needless + [f"tasks:{name}" for name in _NEEDLESS_BESIDE_A_TASK.split()]
        return self.without_html(
            {
                "title": "Tasks",
                "hiddenColumns": {"explore": needless, "labeling": beside_a_task},
                "columnsWidth": {"tasks:id": 70, "tasks:draft_exists": 110, f"tasks:data.{self.wide}": 320},
            }
        )

    def without_html(self, tab: dict[str, Any]) -> dict[str, Any]:
        """The settings of a tab, with the column of HTML hidden."""
        hidden = tab.get("hiddenColumns") or {}
        more = {mode: list(dict.fromkeys([*(hidden.get(mode) or ()), f"tasks:data.{self.html}"])) for mode in _MODES}
        return tab | {"hiddenColumns": more}


ITEM_LIST = TaskList(html="context", wide="evidence", needless=("article",))
PAGE_LIST = TaskList(html="rows", wide="claim", needless=("prompt", "legend", "item"))
