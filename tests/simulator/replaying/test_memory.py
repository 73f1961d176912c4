import subprocess
import sys
from types import SimpleNamespace

import pytest

from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import name_models
from nextclick.simulator.protocol.rules import Rules
from nextclick.simulator.protocol.split import split_log
from nextclick.simulator.replaying.embedded import open_run, replay_embedded

MIB = 1 << 20


def test_the_long_lists_of_many_models_are_made_and_held_a_few_at_a_time(shop, tmp_path):
    split = split_log(shop, Rules(k=500))
    named_models = name_models([f"sr:steps={steps}" for steps in range(1, 13)])
    run = open_run(split, named_models, tmp_path)
    made, spilled = [], []

    def observe(step, _):
        made.append(step.lists.nbytes)
        spilled.append(sum(file.stat().st_size for file in tmp_path.rglob("*.arrow")))

    run.observers.append(SimpleNamespace(observe=observe))
    replay_embedded(run, split, named_models, Resources(1))
    assert max(made) <= 8 * MIB < sum(made)
    assert 0 < spilled[-1] < 32 * MIB


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_globo_with_lists_of_500_takes_under_1_2_gib(shared_data, tmp_path):
    program = "from nextclick.cli.app import main\ntry: main()\nfinally: print(open('/proc/self/status').read())"
    arguments = ["replay", shared_data / "globo" / "clicks.parquet", "-m", "stan", "-k", "500", "--out", tmp_path]
    done = subprocess.run([sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True)
    peak_kib = int(done.stdout.partition("VmHWM:")[2].split()[0])
    assert peak_kib < 1.2 * MIB
