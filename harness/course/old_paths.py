"""Import paths that notebooks of release 0.1.0 use. Learners keep their notebooks, so these stay alive."""

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "harness.course.figures": "harness.course.show.pictures",
    "harness.course.figures.session_log": "harness_lessons.session_log.figures",
    "harness.course.figures.persistence": "harness_lessons.persistence.figures",
    "harness.course.figures.projections": "harness_lessons.projections.figures",
    "harness.course.figures.logged_state": "harness_lessons.logged_state.figures",
    "harness.course.figures.sandbox_qa": "harness_lessons.sandbox_qa.figures",
    "harness.course.figures.memory_resilience": "harness_lessons.memory_resilience.figures",
    "harness.course.figures.clinic": "harness_lessons.clinic.figures",
    "harness.course.labs": "harness_lessons",
    "harness.course.labs.backend_contract": "harness_lessons.persistence.contract",
    "harness.course.labs.persistence_experiments": "harness_lessons.persistence.lab",
    "harness.course.labs.leaky": "harness_lessons.sandbox_qa.leaky",
    "harness.course.labs.memory_experiments": "harness_lessons.memory_resilience.lab",
    "harness.course.labs.memory_twins": "harness_lessons.memory_resilience.twins",
    "harness.course.labs.clinic": "harness_lessons.clinic.lab",
    "harness.course.labs.incidents": "harness_lessons.clinic.patients",
}
RENAMED = {  # old module: {old name: new name}
    "harness.course.labs.memory_twins": {
        "Tidying": "SquashesSpaces",
        "Flattering": "TellsAllTheyWon",
        "Alarmist": "CallsDuplicateConflict",
        "Hollow": "LosesTheWrite",
        "Stuttering": "ListsTwice",
        "Swallowing": "HidesConflict",
        "Hoarding": "StoresConflictToo",
        "Soothing": "CallsConflictDuplicate",
        "Smudging": "ConflictSpoilsContent",
        "Misattributing": "ConflictSpoilsSource",
        "Peeking": "LetsBobRead",
        "Filtering": "ShowsBobNothing",
        "Trespassing": "LetsBobAppend",
        "Quoting": "LeaksContent",
        "Naming": "LeaksId",
        "Blurting": "LeaksOnRead",
        "Muttering": "LeaksOnAppend",
        "Misreading": "WrongErrorOnRead",
        "Miswriting": "WrongErrorOnAppend",
        "Skipping": "SkipsTornTail",
        "Raw": "RaisesParserError",
        "Vague": "RaisesBaseError",
        "Unchecked": "IgnoresChecksum",
        "Dropping": "DropsBadRecords",
        "Unsourced": "LosesSource",
        "Blurring": "LosesPartOfSource",
        "Renaming": "ChangesIds",
        "Scribbling": "WritesOnRead",
        "Restamping": "RecallRewritesTimes",
        "Overzealous": "RepairCutsTooMuch",
    },
}


class OldPaths:
    """An importer that answers an old path with a module of the same names as the new one."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, old: ModuleType) -> None:
        names = vars(importlib.import_module(MOVED[old.__name__]))
        vars(old).update({name: value for name, value in names.items() if not name.startswith("__")})
        vars(old).update({was: names[now] for was, now in RENAMED.get(old.__name__, {}).items()})


def install() -> None:
    sys.meta_path.append(OldPaths())
