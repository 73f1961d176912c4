"""How to log in to a cluster: SASL and TLS. No message shows a secret."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path

from nextclick.errors import InputError
from nextclick.streams.kafka.client.settings import read_settings, unescaped

_PROTOCOLS = ("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")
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
        settings = read_settings(path)
        protocol = settings.pop("security.protocol", "PLAINTEXT").strip().upper()
        if protocol not in _PROTOCOLS:
            raise InputError(f"security.protocol is one of {', '.join(_PROTOCOLS)}")
        for layer in ("SASL", "SSL"):
            if layer not in protocol and any(key.startswith(layer.lower()) for key in settings):
                raise InputError(f"there are {layer.lower()}.* settings, but security.protocol is {protocol}")
        tls = _tls_context(settings) if "SSL" in protocol else None
        return cls(protocol, *_login(settings), tls=tls) if "SASL" in protocol else cls(protocol, tls=tls)


def _login(settings: dict[str, str]) -> tuple[str, str, str]:
    mechanism = settings.get("sasl.mechanism", settings.get("sasl.mechanisms", "PLAIN")).strip().upper()
    if mechanism not in _MECHANISMS:
        raise InputError(f"sasl.mechanism is one of {', '.join(_MECHANISMS)}")
    options = _JAAS_OPTION.findall(settings.get("sasl.jaas.config", ""))
    jaas = {name: unescaped("".join(forms)) for name, *forms in options}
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
    # Java asks only for a chain to any trusted certificate. From 3.13 Python also refuses a CA with no key usage.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.check_hostname = settings.get("ssl.endpoint.identification.algorithm", "https").strip() not in ("", "none")
    return context
