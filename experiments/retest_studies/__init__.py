"""The papers' studies: tasks named 'study.NAME', which `retest experiment NAME` runs."""

from retest.interfaces import Task, hookimpl


@hookimpl
def retest_components() -> list[type[Task]]:
    from retest_studies.barghi import Barghi
    from retest_studies.connectomes import Connectomes
    from retest_studies.dmri_pipelines import DmriPipelines
    from retest_studies.effect_size import EffectSize
    from retest_studies.figure1 import Figure1
    from retest_studies.figure1e import Figure1E
    from retest_studies.fmri_effect_size import FmriEffectSize
    from retest_studies.fmri_pipelines import FmriPipelines
    from retest_studies.genomics import Genomics
    from retest_studies.kirby21 import Kirby21
    from retest_studies.theory import Theory

    return [
        Barghi,
        Connectomes,
        DmriPipelines,
        EffectSize,
        Figure1,
        Figure1E,
        FmriEffectSize,
        FmriPipelines,
        Genomics,
        Kirby21,
        Theory,
    ]
