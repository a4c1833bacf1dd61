"""Read the files that people have, and write the files that competitions take.

Importing this needs only numpy and pydantic. Each heavier library is imported when a file of its
form is read.
"""

from rayens.data.dataset import Dataset, Split
from rayens.data.labels import targets
from rayens.data.reading import read_dataset, read_split, survey
from rayens.data.sources import Labels, Source
from rayens.data.submission import (
    SubmissionForm,
    render_probabilities,
    render_submission,
    spreadsheet_text,
    submission_form,
)
from rayens.schema import Layout, Schema

__all__ = [
    "Dataset",
    "Labels",
    "Layout",
    "Schema",
    "Source",
    "Split",
    "SubmissionForm",
    "read_dataset",
    "read_split",
    "render_probabilities",
    "render_submission",
    "spreadsheet_text",
    "submission_form",
    "survey",
    "targets",
]
