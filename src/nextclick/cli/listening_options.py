"""The options of the commands that listen on a port."""

from typing import Annotated

from typer import Option

Port = Annotated[int | None, Option(help="Serve the dashboard and /metrics on this port; 0 takes any free one.")]
Host = Annotated[str | None, Option(help="The address to listen on; by default 127.0.0.1.")]
AllowHost = Annotated[
    list[str] | None, Option(metavar="NAME", help="Also answer under this domain name, as behind a proxy; repeatable.")
]
Linger = Annotated[str | None, Option(metavar="DURATION", help="Keep serving this long after the end, such as 30s.")]
