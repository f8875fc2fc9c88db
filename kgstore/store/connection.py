"""Transactions on one Neo4j database, with the driver's failures put in a user's words."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import format_exception

from neo4j import READ_ACCESS, WRITE_ACCESS, GraphDatabase, Session, Transaction
from neo4j.exceptions import AuthError, DriverError, Neo4jError

from kgstore.errors import DamagedDatabaseError, KgstoreError, UnavailableError

OLDEST_SERVER = (5, 26)  # the first with dynamic relationship types


def without_login(uri: str) -> str:
    """An address that is safe to print: without a password before its host or after its path."""
    return re.sub(r"[?#].*", "", re.sub(r"^(\w[\w+]*://)?.*@", r"\1", uri, flags=re.DOTALL))


class Connection:
    def __init__(self, uri: str, username: str, password: str, database: str | None) -> None:
        self._address = without_login(uri)
        self._username, self._database = username, database
        try:
            if not uri.startswith(("bolt", "neo4j")):  # the driver would try Browser's address
                raise ValueError(uri)
            self._driver = GraphDatabase.driver(
                uri,
                auth=(username, password),
                connection_timeout=10,
                connection_acquisition_timeout=20,
                liveness_check_timeout=5,  # so that a long job outlives a restart of the server
                telemetry_disabled=True,
            )
        except (DriverError, ValueError) as error:
            raise KgstoreError(
                f"{self._address!r} is not a Neo4j address. Set NEO4J_URI to one such as "
                "bolt://localhost:7687, with the login in NEO4J_USERNAME and NEO4J_PASSWORD."
            ) from error

    def verify(self) -> None:
        """Fail now if the server is absent, refuses the login or is too old."""
        try:
            agent = self._driver.get_server_info().agent
        except Neo4jError as error:
            raise self._refusal(error) from error
        except (DriverError, ValueError) as error:  # ValueError: the host name is unknown
            raise self._unreachable(error) from error
        if tuple(map(int, re.findall(r"\d+", agent)[1:3])) < OLDEST_SERVER:
            raise KgstoreError(f"The server is {agent}, which is too old. Use Neo4j 5.26 or later.")

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[Transaction]:
        """Commit if `write` and the block ends normally. Otherwise nothing is kept."""
        mode = WRITE_ACCESS if write else READ_ACCESS
        with self._session(mode) as session, session.begin_transaction() as transaction:
            yield transaction
            if not write:
                transaction.rollback()

    def last_transaction(self) -> frozenset[str]:
        """The server's bookmark of the latest commit, whoever made it."""
        with self._session(READ_ACCESS) as session:
            session.begin_transaction().commit()
            return session.last_bookmarks().raw_values

    def run_in_steps(self, statement: str) -> None:
        """Run a statement that commits as it goes."""
        with self._session(WRITE_ACCESS) as session:
            session.run(statement).consume()

    def change_schema(self, statement: str) -> None:
        """Run an idempotent statement. Two such changes can deadlock, so the driver retries."""
        with self._session(WRITE_ACCESS) as session:
            session.execute_write(lambda transaction: transaction.run(statement).consume())

    @contextmanager
    def _session(self, mode: str) -> Iterator[Session]:
        with (
            self._explaining(),
            self._driver.session(
                database=self._database,
                default_access_mode=mode,
                bookmark_manager=self._driver.execute_query_bookmark_manager,
                notifications_min_severity="OFF",  # set on the driver, an old server seems absent
            ) as session,
        ):
            yield session

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        try:
            yield
        except Neo4jError as error:
            raise self._refusal(error) from error
        except DriverError as error:
            raise UnavailableError(
                f"The connection to Neo4j at {self._address} was lost. Nothing is half-written: "
                "run the same command again, once the server is up if it is your own."
            ) from error

    def _unreachable(self, error: Exception) -> KgstoreError:
        causes = "".join(format_exception(error))  # the driver wraps the cause several times over
        if "CERTIFICATE_VERIFY_FAILED" in causes:
            return KgstoreError(
                f"The server at {self._address} has a certificate that is not trusted. If it "
                "signed that itself, write +ssc in place of +s in NEO4J_URI."
            )
        if "BoltSecurityError" in causes:
            return KgstoreError(
                f"The server at {self._address} answers, but not with encryption. If it has "
                "none, leave the +s or +ssc out of NEO4J_URI."
            )
        if "Unable to retrieve routing" in causes and "+s" in self._address:
            remedy = "or try bolt+s:// there, which tells what is wrong with its encryption"
        else:
            remedy = "or unset that to use kgstore's own server"
        return UnavailableError(
            f"No Neo4j server answers at {self._address}. Start it or correct NEO4J_URI, {remedy}."
        )

    def _refusal(self, error: Neo4jError) -> KgstoreError:
        code, reason = error.code or "", (error.message or "").partition("\n")[0].rstrip(". ")
        if code.endswith("CredentialsExpired") or "must be changed" in (error.message or ""):
            return KgstoreError(
                f"The password of {self._username!r} at {self._address} must be changed before it "
                "can be used. Change it in Neo4j Browser or cypher-shell, and set NEO4J_PASSWORD."
            )
        if isinstance(error, AuthError) or code.endswith("AuthenticationRateLimit"):
            return KgstoreError(
                f"Neo4j at {self._address} refused the password for {self._username!r}. "
                "Check NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        if code.endswith("DatabaseNotFound"):
            return KgstoreError(f"Neo4j has no database {self._database!r}. Check NEO4J_DATABASE.")
        if code.endswith("AccessMode"):
            return KgstoreError("This query would write, and `query` is read-only. Use Browser.")
        if "OutOfMemory" in code:
            return KgstoreError(
                "Neo4j ran out of memory and undid the step. Give it a larger heap or ask for less."
            )
        if code.endswith("TransactionLogError") or "needs to be restarted" in reason:
            return KgstoreError(
                "Neo4j could not write, most likely because its disk is full. Free some space, "
                "run `kgstore db stop` (or restart your own server), and run the command again."
            )
        if code.endswith("DatabaseUnavailable"):
            return DamagedDatabaseError(
                "Neo4j answers, but its database is not up, and its debug.log says why. Run "
                "`kgstore db stop` (or restart your own server), and run the command again. If "
                "the local Neo4j's log is damaged, run `kgstore db repair`."
            )
        if error.is_retryable():
            return KgstoreError(f"Neo4j undid the step: {reason}. Run the same command again.")
        return KgstoreError(f"Neo4j refused: {reason}.")
