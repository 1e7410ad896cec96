"""TLS, passwords and client certificates, against mosquitto."""

import pytest

from support import BIN, NODE, Mosquitto, node_toml, program, run

LOGIN = 'username = "kerb"\npassword = "hunter2"\n'
TRUST = 'ca_file = "ca.pem"\n'
CERTIFICATE = 'cert_file = "node.pem"\nkey_file = "node.key"\n'


@pytest.fixture
def secured(files, tmp_path):
    def openssl(words):
        run(program("openssl"), *words.split(), cwd=tmp_path)

    request = "req -x509 -newkey ed25519 -nodes -days 2"
    openssl(
        f"{request} -keyout ca.key -out ca.pem -subj /CN=ca -addext subjectAltName=IP:127.0.0.1"
    )
    openssl(f"{request} -keyout node.key -out node.pem -subj /CN=kerb -CA ca.pem -CAkey ca.key")
    openssl("pkey -in node.key -aes128 -passout pass:hunter2 -out locked.key")
    run(program("mosquitto_passwd"), "-c", "-b", "users", "kerb", "hunter2", cwd=tmp_path)
    files_of = f"certfile {tmp_path}/ca.pem\nkeyfile {tmp_path}/ca.key\ncafile {tmp_path}/ca.pem\n"

    def broker(settings):
        return Mosquitto(tmp_path, files_of + settings)

    def configure(port, mqtt, host="127.0.0.1"):
        config = node_toml(tmp_path, files / "no2.snm", files / "log.csv", port, mqtt=mqtt)
        config.write_text(config.read_text().replace("mqtt://127.0.0.1", host))
        return config

    return broker, configure


def doctor(config, fails):
    done = run(BIN / "streetnose-node", "doctor", "--config", config, fails=fails)
    assert "hunter" not in done.stdout + done.stderr
    return done.stdout


def test_tls_is_the_default_and_is_verified(secured, tmp_path):
    broker, configure = secured
    with broker(f"password_file {tmp_path}/users") as own:
        for mqtt, host, cause in [
            (LOGIN.replace("2", "3") + TRUST, "127.0.0.1", "check `username` and `password`"),
            (LOGIN, "127.0.0.1", "name its authority in `ca_file`"),
            (LOGIN + TRUST, "localhost", "the name that is in its certificate"),
            (LOGIN, "mqtt://127.0.0.1", "it may need TLS"),
        ]:
            assert cause in doctor(configure(own.port, mqtt, host), fails=True)
        config = configure(own.port, LOGIN + TRUST)
        assert "run chmod 600" in doctor(config, fails=False)
        said = run(*NODE, config, "--readings", 1).stderr
        shown = run(BIN / "streetnose", "watch", "--config", config, "--count", 1, "--json")
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("state/*/*"))
    assert '"no2_ppb"' in shown.stdout
    assert "hunter" not in said + shown.stdout + shown.stderr + stored.decode("latin-1")


def test_a_client_certificate(secured):
    broker, configure = secured
    with broker("require_certificate true\nuse_identity_as_username true") as own:
        assert "`cert_file`" in doctor(configure(own.port, TRUST), fails=True)
        locked = configure(own.port, TRUST + CERTIFICATE.replace("node.key", "locked.key"))
        assert "no passphrase" in run(*NODE, locked, fails=True).stderr
        said = run(*NODE, configure(own.port, TRUST + CERTIFICATE), "--readings", 3).stderr
        assert "made 3 readings" in said
