"""Who teaches and who learns: the roles that a setting gives to a corpus's languages."""

from docxfer.config import Parameters
from docxfer.errors import ParameterError, suggest

Codes = tuple[str, ...]


def with_roles(parameters: Parameters, languages: Codes) -> Parameters:
    """The parameters with `languages`, `teachers` and `students` all spelt out."""
    for name in ("teachers", "students"):
        for code in getattr(parameters, name) or ():
            if code not in languages:
                raise ParameterError(
                    f"{name}: {code!r} is not among the run's languages. {suggest(code, languages)}"
                )
    teachers, students = set(parameters.teachers or ()), set(parameters.students or ())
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
    teachers = teachers or set(languages) - (students or _default_students(parameters, languages))
    roles = {
        "teachers": tuple(code for code in languages if code in teachers),
        "students": tuple(code for code in languages if code not in teachers),
    }
    _check_counts(parameters.setting, **roles)
    return parameters.model_copy(update={"languages": languages, **roles})


def _default_students(parameters: Parameters, languages: Codes) -> set[str]:
    if parameters.setting == "custom":
        raise ParameterError("setting 'custom' needs `teachers` or `students`.")
    return set({"N21": languages[-1:], "12N": languages[1:], "supervised": ()}[parameters.setting])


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
    elif len({"N21": students, "12N": teachers}.get(setting, "-")) > 1:
        role = "student" if setting == "N21" else "teacher"
        raise ParameterError(
            f"setting {setting!r} has one {role}, but {roles}. Use setting 'custom'."
        )
