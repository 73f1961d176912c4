"""A Kafka client's settings, from a properties file and the environment. No message shows a secret."""

import os
import re
from pathlib import Path

from nextclick.errors import InputError

ENVIRONMENT_PREFIX = "NEXTCLICK_KAFKA_"

_SERVER_KEYS = ("bootstrap.servers", "metadata.broker.list")
_JAVA_KEYS = {
    *("sasl.jaas.config", "ssl.truststore.location", "ssl.truststore.type"),
    *("ssl.keystore.location", "ssl.keystore.type"),
}
_LIBRDKAFKA_KEYS = {
    *("sasl.mechanisms", "sasl.username", "sasl.password"),
    *("ssl.ca.location", "ssl.certificate.location", "ssl.key.location"),
}
_SHARED_KEYS = {"security.protocol", "sasl.mechanism", "ssl.key.password", "ssl.endpoint.identification.algorithm"}
_KEYS = {*_SERVER_KEYS, *_SHARED_KEYS, *_JAVA_KEYS, *_LIBRDKAFKA_KEYS}

_PROPERTY = re.compile(r"^[ \t]*([^#!\s=:][^\s=:]*)[ \t]*[=:]?[ \t]*(.*)$", re.MULTILINE)
_CONTINUED = re.compile(r"(?<!\\)(?:\\\\)*\\$")
_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(.)")
_CONTROL_CHARACTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}


def read_settings(path: Path | None) -> dict[str, str]:
    """`NEXTCLICK_KAFKA_SASL_PASSWORD` overrides the file's `sasl.password`, and so on."""
    settings = (_read_properties(path) if path else {}) | _read_environment()
    if unknown := settings.keys() - _KEYS:
        raise InputError(f"the Kafka setting {min(unknown)} is not supported; these are: {', '.join(sorted(_KEYS))}")
    return settings


def configured_servers(path: Path | None) -> str:
    """The brokers to use when --kafka is not given."""
    settings = read_settings(path)
    for key in _SERVER_KEYS:
        if settings.get(key):
            return settings[key]
    raise InputError("give --kafka HOST:PORT, or a --kafka-config file that has bootstrap.servers")


def unescaped(text: str) -> str:
    """Resolves Java's backslashes."""

    def resolve(escape: re.Match[str]) -> str:
        code, character = escape.groups()
        return chr(int(code, 16)) if code else _CONTROL_CHARACTERS.get(character, character)

    return _ESCAPE.sub(resolve, text)


def _read_properties(path: Path) -> dict[str, str]:
    """Only the brokers and the security settings: the files that providers hand out also tune Java's clients.

    A backslash is an escape to Java and a plain character to librdkafka, so each key is read as its own client would.
    """
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    literal_keys = set(_LIBRDKAFKA_KEYS)
    if "ssl.key.location" in dict(_PROPERTY.findall(text)):
        literal_keys.add("ssl.key.password")

    properties = {}
    lines = iter(text.split("\n"))
    for line in lines:
        if not (match := _PROPERTY.match(line)):
            continue
        key, value = match.groups()
        if key not in literal_keys:
            while _CONTINUED.search(value):
                value = value[:-1] + next(lines, "").lstrip()
            value = unescaped(value)
        if key in _SERVER_KEYS or key.startswith(("security.", "sasl.", "ssl.")):
            properties[key] = value.strip()
    return properties


def _read_environment() -> dict[str, str]:
    return {
        name.removeprefix(ENVIRONMENT_PREFIX).lower().replace("_", "."): value
        for name, value in os.environ.items()
        if name.startswith(ENVIRONMENT_PREFIX) and value
    }
