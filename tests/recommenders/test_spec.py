import pytest

from nextclick.errors import InputError
from nextclick.recommenders.spec import ModelSpec


def test_parameters_override_the_preset():
    assert ModelSpec.parse("SKNN@rsc15: k=7,").parameters == {"k": 7, "sample_size": 10_000, "similarity": "jaccard"}


@pytest.mark.parametrize("text", ["pop", "stan@rsc15", "vsknn:weighting=log", "gru4rec@slides-bpr"])
def test_a_spec_prints_as_a_string_that_parses_back(text):
    assert ModelSpec.parse(str(ModelSpec.parse(text))) == ModelSpec.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stun", "no model or bundle 'stun'; choose from pop"),
        ("./missing", "neither a bundle's path nor a model"),
        ("stan@shop", "no preset 'shop'; choose from rsc15, diginetica"),
        ("stan:kk=1", "no parameter 'kk'; choose from k, sample_size"),
        ("pop:k=1", "no parameter 'k'; it has none"),
        ("stan:k=0", "cannot take k=0: Expected int >= 1"),
        ("stan:k=many", "cannot take k=many"),
        ("stan:lambda_snh=nan", "cannot take lambda_snh=nan"),
        ("stan:k", "key=value"),
        ("stan:k=1,k=2", "once"),
        ("nowhere.module:Model", "cannot load the model nowhere.module:Model: ModuleNotFoundError"),
        ("collections:Counter", "not a subclass"),
    ],
)
def test_a_bad_model_string_names_its_fault(text, message):
    with pytest.raises(InputError, match=message):
        ModelSpec.parse(text)
