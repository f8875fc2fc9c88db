"""Secrets in a user's own database are never keys, and so never printed."""

from base64 import urlsafe_b64encode
from hashlib import md5, sha256

import pytest
from store_helpers import fails, rows
from world import QUICK

from kgstore.sensitive import is_secret_name, look_secret

DIGESTS = [sha256(bytes([n])).digest() for n in range(48)]
HASHES = [digest.hex() for digest in DIGESTS]


@pytest.mark.parametrize(
    "name",
    [
        *("passwordHash", "password_hash", "PASSWORD", "passwd", "userpassword", "pwd"),
        *("hash", "pwHash", "hashed_pw", "token", "accessToken", "refresh_tokens"),
        *("accesstoken", "clientSecret", "apiKey", "API_KEY", "APIKey", "apikey"),
        *("privateKey", "cardNumber", "card_no", "creditCard", "ccNum", "cvv"),
        *("ssn", "userSSN", "socialSecurityNumber", "salt", "user_pass", "loginPass"),
        *("user_pw", "SSNs", "paymentCard"),
    ],
)
def test_names_that_mark_a_secret(name):
    assert is_secret_name(name)


@pytest.mark.parametrize(
    "name",
    [
        *("id", "key", "code", "email", "hashtag", "geohash"),
        *("geoHash", "secretary", "tokenizer", "passport", "passenger", "compass"),
        *("cardinality", "cardName", "primaryKey", "keyword", "saltContent", "className"),
    ],
)
def test_names_that_do_not(name):
    assert not is_secret_name(name)


@pytest.mark.parametrize(
    "values",
    [
        HASHES,
        [md5(digest).hexdigest().upper() for digest in DIGESTS],
        [f"sha256:{text}" for text in HASHES],
        [f"$2b$12${text[:53]}" for text in HASHES],
        [f"pbkdf2_sha256$600000${text[:9]}${text}" for text in HASHES],
        [urlsafe_b64encode(digest).decode() for digest in DIGESTS],
        [f"eyJhbGciOiJIUzI1NiJ9.{text[:20]}.x" for text in HASHES],
        [f"sk_live_{text[:24]}" for text in HASHES],
        ["4111 1111 1111 1111", "378282246310005"],
        ["078-05-1120"],
        [f"sha256$salt${text}" for text in HASHES],
        [f"{text[:32]}:salt" for text in HASHES],
        ["JBSWY3DPEHPK3PXP"],
    ],
    ids=lambda values: values[0][:12],
)
def test_values_that_look_secret(values):
    assert look_secret(values)


@pytest.mark.parametrize(
    "values",
    [
        [str(4_000_000_000_000_000 + 7 * n) for n in range(100)],
        [f"{h[:8]}-{h[8:12]}-{h[12:16]}-{h[16:20]}-{h[20:32]}" for h in HASHES],
        [text[:24] for text in HASHES],
        ["Star_Wars_Episode_4_A_New_Hope", "CustomerAccount2024North17"],
        ["http://example.org/People/Ada1815", "ENSG00000139618", "ada@example.org"],
    ],
    ids=lambda values: values[0][:12],
)
def test_ordinary_ids_do_not(values):
    assert not look_secret(values)


def create_users(driver, secret):
    """Only the secret tells them all apart."""
    rows(
        driver,
        """UNWIND range(0, 23) AS i
           CREATE (a:User {name: 'user ' + (2 * i)}), (b:User {name: 'user ' + (2 * i + 1) % 47})
           SET a[$secret] = $hashes[2 * i], b[$secret] = $hashes[2 * i + 1]
           CREATE (a)-[:MARRIED]->(b)
           FOREACH (_ IN [1][..i % 6] | CREATE (b)-[:MARRIED]->(a))""",
        secret=secret,
        hashes=HASHES,
    )


def test_a_property_named_as_a_secret_reaches_no_output(cli, workspace, driver, tmp_path):
    create_users(driver, "passwordHash")
    rows(driver, "CREATE CONSTRAINT FOR (u:User) REQUIRE u.passwordHash IS UNIQUE")
    fails(cli("stats", "--key", "User.passwordHash"), "marks a secret", "--key")
    results = [
        cli("complete", "--write", "--json", "--model", "complex", *QUICK),
        *(cli("export", kind, tmp_path / f"{kind}.tsv") for kind in ("facts", "embeddings")),
        cli("report", tmp_path / "report.html"),
    ]
    assert all(result.exit_code == 0 for result in results) and "User.name" in results[0].stderr
    written = b"".join(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
    printed = "".join(result.output for result in results)
    assert not any(text in printed or text.encode() in written for text in HASHES)


def test_a_guessed_key_that_looks_like_a_hash_must_be_chosen(cli, driver):
    create_users(driver, "fingerprint")
    rows(driver, "CREATE (:City {id: 1})-[:NEAR]->(:City {id: 2})")
    for command in (["stats"], ["content", "MARRIED"], ["complete"]):
        fails(result := cli(*command), "'fingerprint'", "--key User.", "--label")
        assert not any(text in result.output for text in HASHES)
    assert cli.json("stats", "--label", "City")["facts"] == 1
    assert cli.json("stats", "--key", "User.fingerprint")["entities"] == 50


def test_hashes_stand_in_nobody_s_way_where_they_are_not_needed(cli, driver):
    rows(
        driver,
        """UNWIND range(0, 9) AS i
           CREATE (:Session {sid: $hashes[i]}),
                  (:User {sid: $hashes[i], mail: i + $domain})-[:IN]->(:Team {id: i})""",
        domain="@" + 70 * "x",
        hashes=HASHES,
    )
    assert cli.json("stats")["keys"] == {"User": ["mail"], "Team": ["id"]}
