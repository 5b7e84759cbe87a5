"""Who belongs to a federation: an authority of its own, and a folder of keys for each party."""

import ipaddress
import re
import ssl
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harness.contracts import InputError
from harness.runtime import filling

CENTRE = "centre"
AUTHORITY, IDENTITY, ROSTER = "authority.pem", "identity.pem", "sites.txt"
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
HOST = re.compile(rf"{NAME.pattern}(\.{NAME.pattern})*")
MOST_SITES, MOST_DAYS = 256, 3650


def make_certificates(
    out: str | Path, hosts: Sequence[str], sites: Sequence[str], days: int = 365
) -> None:
    """Write OUT/centre and a folder for each site. The authority's key is never stored."""
    out, addresses = Path(out), [_address(host) for host in hosts]
    if not addresses or not 1 <= len(sites) <= MOST_SITES:
        raise InputError(f"name the centre's host, and from 1 to {MOST_SITES} sites")
    for name in sites:
        if not NAME.fullmatch(name):
            raise InputError(f"a site's name takes letters, digits, - and _, and not {name!r}")
    if len({name.lower() for name in [CENTRE, *sites]}) <= len(sites):
        raise InputError(f"the sites' names must differ from each other, and from {CENTRE!r}")
    if not 1 <= days <= MOST_DAYS:
        raise InputError(f"certificates last from 1 to {MOST_DAYS} days, and not {days}")

    signer, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    issuer = _named(f"harness federation {x509.random_serial_number() % 16**8:08x}")

    def signed(
        name: x509.Name, key: ec.EllipticCurvePrivateKey, *more: x509.ExtensionType
    ) -> bytes:
        own, period = key is signer, (now - timedelta(days=1), now + timedelta(days=days))
        serial, public = x509.random_serial_number(), key.public_key()
        builder = x509.CertificateBuilder(issuer, name, public, serial, *period)
        usage = x509.KeyUsage(True, False, False, False, False, own, own, False, False)
        for each in (x509.BasicConstraints(own, 0 if own else None), usage):
            builder = builder.add_extension(each, critical=True)
        by = x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key())
        for other in (by, x509.SubjectKeyIdentifier.from_public_key(public), *more):
            builder = builder.add_extension(other, critical=False)
        return builder.sign(signer, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)

    server = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
    client = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])
    parties = {CENTRE: (server, x509.SubjectAlternativeName(addresses))}
    authority = signed(issuer, signer)
    with filling(out):
        for name, extensions in (parties | dict.fromkeys(sites, (client,))).items():
            folder, key = out / name, ec.generate_private_key(ec.SECP256R1())
            folder.mkdir(0o700)
            secret = key.private_bytes(
                serialization.Encoding.PEM,
                serialization.PrivateFormat.PKCS8,
                serialization.NoEncryption(),
            )
            (folder / AUTHORITY).write_bytes(authority)
            (folder / IDENTITY).touch(0o600)
            (folder / IDENTITY).write_bytes(signed(_named(name), key, *extensions) + secret)
        (out / CENTRE / ROSTER).write_text("".join(f"{name}\n" for name in sites), encoding="utf-8")


def tls(folder: Path, centre: bool) -> ssl.SSLContext:
    """TLS 1.3, in which both ends show a certificate of this federation and of no other."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER if centre else ssl.PROTOCOL_TLS_CLIENT)
    context.minimum_version, context.verify_mode = ssl.TLSVersion.TLSv1_3, ssl.CERT_REQUIRED
    try:
        context.load_verify_locations(folder / AUTHORITY)
        context.load_cert_chain(folder / IDENTITY)
    except OSError as error:
        raise InputError(
            f"{folder}: it has no valid {AUTHORITY} and {IDENTITY}. Give the centre's or one "
            "site's own folder, from among those that `harness federate certificates` wrote"
        ) from error
    if (folder / ROSTER).exists() != centre:
        whose = "a site's" if centre else "the centre's"
        raise InputError(f"{folder}: these are {whose} certificates")
    return context


def roster(folder: Path) -> list[str]:
    """The sites that the centre admits."""
    names = (folder / ROSTER).read_text(encoding="utf-8-sig", errors="replace").split()
    if not names or not all(map(NAME.fullmatch, names)):
        raise InputError(f"{folder / ROSTER}: it must be UTF-8, with one site's name on each line")
    return list(dict.fromkeys(names))


def _named(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _address(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        if not HOST.fullmatch(host):
            raise InputError(f"{host!r} is not a host's name or address, without a port") from None
        return x509.DNSName(host)
