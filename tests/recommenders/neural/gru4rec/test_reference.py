import pytest

from nextclick.simulator.models.fitting import Resources
from nextclick.simulator.models.named import NamedModel
from nextclick.simulator.replaying.embedded import evaluate
from nextclick.simulator.replaying.options import load_split

OFFICIAL_HR, OFFICIAL_MRR = 0.6956, 0.3710


@pytest.mark.parametrize("model", ["gru4rec@a", "gru4rec"])
def test_it_reaches_the_official_implementations_accuracy(shared_data, model):
    folder = shared_data / "rsc15-sample"
    split = load_split(folder / "train.tsv.gz", {"test": folder / "test.tsv.gz", "protocol": "published"})
    result = evaluate(split, [NamedModel.of(model)], Resources(threads=1)).models[model]
    assert result.predictions == 10_152
    assert result.hr > OFFICIAL_HR - 0.005
    assert result.mrr > OFFICIAL_MRR - 0.005
