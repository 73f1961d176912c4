import pytest

from nextclick.cli.typed_command import typed_command


@pytest.mark.parametrize(
    ("arguments", "stored"),
    [
        (["-m", "ours=https://shop.example:8/secret/{item}?key=secret"], "-m ours=https://shop.example:8/..."),
        (["--model=HTTP://me:secret@shop.example?secret"], "--model=HTTP://shop.example/..."),
        (["-mhttp://shop.example#secret\nsecret"], "-mhttp://shop.example/..."),
        (["--header", "ours=Authorization: Bearer secret"], "--header ours=Authorization:..."),
        (["--header=X-Key:secret:secret", "-k", "8"], "--header=X-Key:... -k 8"),
        (["--body", '{"key": "secret={item}"}'], "--body ..."),
        (["--body=ours=[secret]"], "--body=ours=..."),
        (["--body", "key=secret&item={item}"], "--body ..."),
        (["my log.csv", "-m", "stan:k=5"], "'my log.csv' -m stan:k=5"),
    ],
)
def test_the_stored_command_keeps_nothing_that_may_be_a_key(arguments, stored):
    assert typed_command(arguments) == f"nextclick {stored}"
