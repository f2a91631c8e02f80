"""Write one of the project's `outputs`, and tell its failure from that of the forecast."""

import dagster as dg

from ..pipeline.config.file import ProjectFile
from ..pipeline.core.errors import NightcastError
from ..pipeline.outputs.writing import output_rows, write_rows
from .metadata import Metadata, describe

FAILED_OUTPUT = "output"  # A failure that has this in its metadata has left the publication standing.


def write_output(file: ProjectFile, name: str) -> Metadata:
    try:
        if not (output := file.project.named_outputs.get(name)):
            raise NightcastError("The project file no longer has it. Reload the code location.")
        with output_rows(file, output) as rows:
            write_rows(file, rows, output, output.stem, file.folder)
            return describe(rows) | {"destination": output.label}
    except NightcastError as error:
        reason = f"The output '{name}' was not written, but the publication stands. {error}"
        raise dg.Failure(reason, {FAILED_OUTPUT: name}) from None


def failed_output(failure: dg.DagsterEvent) -> str | None:
    """Return the name of the output that a step failed to write, if that is why it failed."""
    planned = failure.step_failure_data.user_failure_data
    return str(planned.metadata[FAILED_OUTPUT].value) if planned and FAILED_OUTPUT in planned.metadata else None
