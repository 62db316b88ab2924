from gfxmatrix.backends.emulator import emulator_target
from gfxmatrix.build.builder import BuildResult
from gfxmatrix.frontends.progress import Progress
from real_toolchains import write_matrix


def test_two_builds_of_one_title_at_once(tmp_path, capsys):
    matrix = write_matrix(tmp_path, '[build]\nsources = ["k.hip"]', files={"k.hip": ""})
    targets = [emulator_target(matrix, matrix.cells[0], {"CXXFLAGS": flags}) for flags in ("-DA", "-DB")]
    progress = Progress(animate=False)
    for target in targets:
        progress.build_started(target)
    for target in targets:
        progress.build_finished(target, BuildResult(directory=tmp_path, flags=(), log=tmp_path, duration=1))
    assert capsys.readouterr().out.count("the emulator at wave32") == 2
    assert len({target.folder_name for target in targets}) == 2
