"""Certificates and password hashes, made afresh for each test run."""

import base64
import ctypes
import datetime
import ipaddress
import ssl

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

SERVER = ExtendedKeyUsageOID.SERVER_AUTH
CLIENT = ExtendedKeyUsageOID.CLIENT_AUTH


class Identity:
    """Writes NAME.crt and NAME.key. Without a purpose it is an authority."""

    def __init__(self, directory, name, issuer=None, purpose=None, days=1, use_rsa=False):
        self.key = (rsa.generate_private_key(65537, 2048) if use_rsa
                    else ec.generate_private_key(ec.SECP256R1()))
        self.name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        self.cert_file = directory / f"{name}.crt"
        self.key_file = directory / f"{name}.key"

        certificate = self._sign(issuer or self, name, purpose, days)
        self.der = certificate.public_bytes(serialization.Encoding.DER)
        self.chain = certificate.public_bytes(serialization.Encoding.PEM)
        self.chain += issuer.chain if issuer else b""
        self.cert_file.write_bytes(self.chain)
        self.key_file.write_bytes(self.key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8,
            serialization.NoEncryption()))

    def _sign(self, issuer, name, purpose, days):
        now = datetime.datetime.now(datetime.timezone.utc)
        builder = x509.CertificateBuilder(
            issuer.name, self.name, self.key.public_key(), x509.random_serial_number(),
            now - datetime.timedelta(days=2), now + datetime.timedelta(days=days))
        builder = builder.add_extension(x509.BasicConstraints(not purpose, None), critical=True)
        if purpose:
            names = [x509.DNSName(name), x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]
            builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
            builder = builder.add_extension(x509.ExtendedKeyUsage([purpose]), critical=False)
        return builder.sign(issuer.key, hashes.SHA256())

    def client_context(self, identity=None):
        """Trusts this authority, and shows the identity if there is one."""
        context = ssl.create_default_context(cafile=self.cert_file)
        if identity:
            context.load_cert_chain(identity.cert_file, identity.key_file)
        return context


def bcrypt(password, cost=4):
    crypt = ctypes.CDLL("libcrypt.so.1").crypt
    crypt.restype = ctypes.c_char_p
    return crypt(password.encode(), f"$2y${cost:02}${'a' * 21}e".encode()).decode()


def basic_auth(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}
