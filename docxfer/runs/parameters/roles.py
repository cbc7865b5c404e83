"""Which languages are teachers, and which are students."""

from docxfer.runs.parameters.definitions import Resolved
from docxfer.support.errors import ParameterError, one_of

Codes = tuple[str, ...]


def with_roles(parameters: Resolved, languages: Codes, only_tested: Codes = ()) -> Resolved:
    """The parameters with `languages`, `teachers` and `students` all spelt out.

    The languages that are `only_tested` have no training files, so they must be students.
    """
    if only_tested and set(only_tested) == set(languages):
        raise ParameterError(
            "No language has training files, so none can teach. Add a teacher's documents to the "
            "manifest. To score a model on a test set alone, use `docxfer translate` and then "
            "`docxfer evaluate`, or `docxfer test` for a finished run."
        )
    if only_tested and not parameters.pretrained:
        raise ParameterError(
            f"{', '.join(only_tested)} has no training files, only dev or test sets, and model "
            f"{parameters.model!r} starts untrained. Give it some, leave it out of `languages`, "
            "or start from a pretrained model that knows it."
        )
    for name in ("teachers", "students"):
        for code in getattr(parameters, name):
            one_of(name, code, languages)
    teachers, students = set(parameters.teachers), set(parameters.students)
    if both := teachers & students:
        raise ParameterError(
            f"{', '.join(sorted(both))} cannot be both a student and a teacher: a student sees no "
            "documents. Name one role, and the other follows."
        )
    if teachers and students and (left := set(languages) - teachers - students):
        raise ParameterError(
            f"Neither teachers nor students names {', '.join(sorted(left))}. Give every language "
            "a role, or narrow `languages`."
        )
    if not teachers:
        trained = tuple(code for code in languages if code not in only_tested)
        teachers = (
            set(languages) - students
            if students
            else _default_teachers(parameters, trained, languages)
        )
    all_are_teachers = parameters.setting == "supervised"
    if unfit := [code for code in only_tested if code in teachers or all_are_teachers]:
        raise ParameterError(
            f"{', '.join(unfit)} has no training files, so it can only be a student. Make it one, "
            "or leave it out of `languages`."
        )
    roles = {
        "teachers": tuple(code for code in languages if code in teachers),
        "students": tuple(code for code in languages if code not in teachers),
    }
    _check_counts(parameters.setting, **roles)
    return parameters.model_copy(update={"languages": languages, **roles})


def _default_teachers(parameters: Resolved, trained: Codes, languages: Codes) -> set[str]:
    """The last language is the student, unless a lack of training files has made another one."""
    if parameters.setting == "custom":
        raise ParameterError("setting 'custom' needs `teachers` or `students`.")
    many = trained[:-1] if trained == languages else trained
    return set({"N21": many, "12N": trained[:1], "supervised": trained}[parameters.setting])


def _check_counts(setting: str, teachers: Codes, students: Codes) -> None:
    roles = f"the teachers are [{', '.join(teachers)}] and the students [{', '.join(students)}]"
    if setting == "supervised":
        if students:
            raise ParameterError(f"setting 'supervised' gives documents to all, but {roles}.")
    elif not teachers or not students:
        raise ParameterError(
            f"setting {setting!r} needs a teacher and a student, but {roles}. "
            "To give documents to every language, use setting 'supervised'."
        )
    elif (setting == "N21" and len(students) > 1) or (setting == "12N" and len(teachers) > 1):
        role = "student" if setting == "N21" else "teacher"
        raise ParameterError(
            f"setting {setting!r} has one {role}, but {roles}. Use setting 'custom'."
        )
