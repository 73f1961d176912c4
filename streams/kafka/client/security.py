"""SASL and TLS settings, from a properties file and the environment. No message shows a secret."""

import os
import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from nextclick.errors import InputError

ENVIRONMENT_PREFIX = "NEXTCLICK_KAFKA_"

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
_KEYS = {
    *("security.protocol", "sasl.mechanism", "ssl.key.password", "ssl.endpoint.identification.algorithm"),
    # Java's names
    *("sasl.jaas.config", "ssl.truststore.location", "ssl.truststore.type"),
    *("ssl.keystore.location", "ssl.keystore.type"),
    # librdkafka's
    *("sasl.mechanisms", "sasl.username", "sasl.password"),
    *("ssl.ca.location", "ssl.certificate.location", "ssl.key.location"),
}
_PROPERTY = re.compile(r"^[ \t]*((?:security|sasl|ssl)\.[a-z.]+)(?:[ \t]*[=:]|[ \t])[ \t]*(.*)$", re.MULTILINE)
_COMMENT = re.compile(r"^[ \t]*[#!].*$", re.MULTILINE)
_CONTINUATION = re.compile(r"(?<!\\)((?:\\\\)*)\\\n[ \t]*")
_JAAS_OPTION = re.compile(r"""(\w+)\s*=\s*(?:"((?:\\.|[^"\\])*)"|'((?:\\.|[^'\\])*)'|([^\s;]+))""")


@dataclass(frozen=True)
class Security:
    protocol: str = "PLAINTEXT"
    mechanism: str | None = None
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)
    tls: ssl.SSLContext | None = None

    @classmethod
    def read(cls, path: Path | None = None) -> "Security":
        """`NEXTCLICK_KAFKA_SASL_PASSWORD` overrides the file's `sasl.password`, and so on."""
        settings = (_read_properties(path) if path else {}) | _read_environment()
        if unknown := settings.keys() - _KEYS:
            raise InputError(
                f"the Kafka setting {min(unknown)} is not supported; these are: {', '.join(sorted(_KEYS))}"
            )
        protocol = settings.pop("security.protocol", "PLAINTEXT").strip().upper()
        if protocol not in _PROTOCOLS:
            raise InputError(f"security.protocol is one of {', '.join(_PROTOCOLS)}")
        for layer in ("SASL", "SSL"):
            if layer not in protocol and any(key.startswith(layer.lower()) for key in settings):
                raise InputError(f"there are {layer.lower()}.* settings, but security.protocol is {protocol}")
        tls = _tls_context(settings) if "SSL" in protocol else None
        return cls(protocol, *_login(settings), tls=tls) if "SASL" in protocol else cls(protocol, tls=tls)


def _read_properties(path: Path) -> dict[str, str]:
    """Only the security settings: the files that providers hand out also tune Java's clients."""
    text = _CONTINUATION.sub(r"\1", _COMMENT.sub("", path.read_text(encoding="utf-8-sig", errors="replace")))
    return {key: _unescaped(value) for key, value in _PROPERTY.findall(text)}


def _read_environment() -> dict[str, str]:
    return {
        name.removeprefix(ENVIRONMENT_PREFIX).lower().replace("_", "."): value
        for name, value in os.environ.items()
        if name.startswith(ENVIRONMENT_PREFIX) and value
    }


def _unescaped(text: str) -> str:
    return re.sub(r"\\u([0-9a-fA-F]{4})|\\(.)", lambda match: match[2] or chr(int(match[1], 16)), text)


def _login(settings: dict[str, str]) -> tuple[str, str, str]:
    mechanism = settings.get("sasl.mechanism", settings.get("sasl.mechanisms", "PLAIN")).strip().upper()
    if mechanism not in _MECHANISMS:
        raise InputError(f"sasl.mechanism is one of {', '.join(_MECHANISMS)}")
    options = _JAAS_OPTION.findall(settings.get("sasl.jaas.config", ""))
    jaas = {name: _unescaped("".join(forms)) for name, *forms in options}
    username, password = (settings.get(f"sasl.{name}", jaas.get(name)) for name in ("username", "password"))
    if not username or not password:
        raise InputError("SASL needs sasl.username and sasl.password, or a sasl.jaas.config that holds both")
    return mechanism, username, password


def _tls_context(settings: dict[str, str]) -> ssl.SSLContext:
    authority = settings.get("ssl.ca.location", settings.get("ssl.truststore.location"))
    certificate = settings.get("ssl.certificate.location", settings.get("ssl.keystore.location"))
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            context.load_cert_chain(certificate, settings.get("ssl.key.location"), settings.get("ssl.key.password", ""))
    except OSError as error:
        files = " and ".join(filter(None, [authority, certificate, settings.get("ssl.key.location")]))
        raise InputError(f"cannot load {files} as PEM (JKS and PKCS12 are not read): {error.strerror}") from None
    context.check_hostname = settings.get("ssl.endpoint.identification.algorithm", "https").strip() not in ("", "none")
    return context
