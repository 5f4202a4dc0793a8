import json
import os
import subprocess
import sys

import numpy as np
import pytest

from lstmnet.cluster import Cluster, blocks_of
from lstmnet.threads import available_cores
from tests.launching import launch

JOIN = "from lstmnet.cluster import Cluster; print(Cluster.join().size)"


def run_with(environment, script):
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=60)


def test_a_process_alone_is_a_cluster_of_one():
    cluster, array = Cluster(), np.arange(3, dtype=np.float32)
    cluster.sum(array)
    assert array.tolist() == [0, 1, 2]
    assert (cluster.gather("a"), cluster.broadcast("b"), cluster.part("abc")) == (["a"], "b", "abc")
    assert (cluster.threads(), cluster.threads(5)) == (available_cores(), 5)


def test_blocks_keep_every_item_in_order():
    assert list(blocks_of(range(5), 2)) == [[0, 1], [2, 3], [4]]
    assert list(blocks_of([], 2)) == []


@pytest.mark.parametrize("environment", [{}, {"SLURM_NTASKS": "8"}, {"SLURM_STEP_NUM_TASKS": "1"}])
def test_an_ordinary_job_does_not_load_mpi(environment):
    done = run_with(environment, f"import sys; sys.modules['mpi4py'] = None; {JOIN}")
    assert (done.returncode, done.stdout.strip()) == (0, "1")


@pytest.mark.parametrize("variable", ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"])
def test_a_launcher_without_mpi4py_stops_with_one_line(variable):
    script = "import sys; sys.modules['mpi4py'] = None; from lstmnet.cli import main; main()"
    done = run_with({variable: "4"}, script)
    assert done.returncode == 1
    [message] = done.stderr.splitlines()
    assert "4 ranks" in message and "mpi4py" in message


def test_a_launcher_of_another_mpi_library_is_noticed():
    pytest.importorskip("mpi4py")
    done = run_with({"SLURM_STEP_NUM_TASKS": "4"}, JOIN)
    assert done.returncode == 1
    assert "launched as 4 ranks, but MPI sees 1" in done.stderr


def test_ranks_sum_gather_and_divide_work_in_order():
    script = """
import json, logging
import numpy as np
from lstmnet.cluster import Cluster
cluster = Cluster.join()
logging.getLogger("lstmnet").warning("from rank %d", cluster.rank)
array = np.arange(3, dtype=np.float32) * (cluster.rank + 1)
cluster.sum(array)
work = lambda items: ((item, (item * item, cluster.rank)) for item in items)
divided = [list(cluster.divide(work, iter(range(count)))) for count in (0, 1, 1000)]
everyone = cluster.gather([array.tolist(), cluster.broadcast(cluster.rank + 7), cluster.threads(), divided])
if cluster.rank == 0:
    print(json.dumps(everyone))
"""
    done = launch(3, "-c", script)
    assert done.stderr.splitlines() == ["from rank 0"]
    everyone = json.loads(done.stdout)
    assert everyone == [everyone[0]] * 3
    total, broadcast, threads, (none, one, many) = everyone[0]
    assert (total, broadcast, none, len(one)) == ([0, 6, 12], 7, [], 1)
    assert 3 * threads <= max(3, available_cores())
    assert [(item, square) for item, (square, _) in many] == [(item, item**2) for item in range(1000)]
    assert np.ptp(np.bincount([rank for _, (_, rank) in many])) <= 2


def test_a_failing_rank_ends_the_job_with_its_message():
    script = """
from lstmnet.cluster import Cluster
cluster = Cluster.join()
if cluster.rank == 1:
    raise RuntimeError("the disk has gone")
cluster.gather(None)
"""
    done = launch(2, "-c", script)
    assert done.returncode != 0
    assert "Rank 1" in done.stderr and "the disk has gone" in done.stderr
