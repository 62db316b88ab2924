import re

_WITHOUT_PY_SPY = """
from gfxmatrix.frontends.cli import main
from gfxmatrix.supervision.round import stacks
stacks._py_spy = lambda pid, **options: ""
main()
"""


def test_without_ptrace_spawned_workers_grandchildren_and_orphans_have_stacks(project):
    project.matrix("timeout = 100")
    project.write(
        "tests/test_a.py",
        """
        import multiprocessing, os, pytest, threading, time
        def arrive(ready):
            threading.Thread(target=threading.Event().wait, daemon=True).start()
            ready.send(0)
        def loading(ready): arrive(ready); time.sleep(600)
        def orphaned(ready): arrive(ready); time.sleep(600)
        def rank(ready):
            multiprocessing.get_context("spawn").Process(target=loading, args=[ready]).start()
            if not os.fork():
                os._exit(0) if os.fork() else orphaned(ready)
            time.sleep(600)
        @pytest.fixture
        def ranks():
            heard, ready = multiprocessing.Pipe()
            multiprocessing.get_context("spawn").Process(target=rank, args=[ready]).start()
            heard.recv(), heard.recv()
        @pytest.mark.timeout(0.5, func_only=True)
        def test_hangs(ranks): time.sleep(600)
        """,
    )
    project.write("run.py", _WITHOUT_PY_SPY)

    run = project.finish(project.start("run", "--jobs=1", module="run"))

    _, *children = run.tests()["test_hangs"]["evidence"]["stacks"].split("Child process ")
    innermost = [
        found[1] for each in children if (found := re.search(r" in (rank|loading|orphaned)\b", each))
    ]
    assert sorted(innermost) == ["loading", "orphaned", "rank"]
    assert re.search(r'child process \d+: File "test_a.py", line \d+ in loading', run.output)
    assert project.survivors() == []
