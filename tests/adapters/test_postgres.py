"""Row-level security on a real pgvector table, searched with no filter."""

import asyncio
import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from sqlalchemy import create_engine, make_url, text
from sqlalchemy.exc import ProgrammingError

from boundary_adapters.postgres import acting_as, confine_engine, enable_row_security
from boundary_core import BoundaryError, Principal
from tests.adapters.test_filters import CASES, GATE, POLICY, ROWS, embeddings
from tests.postgres_server import fresh_database
from tests.support import QUERY, make_gate

pytestmark = pytest.mark.postgres

STAFF = Principal(groups="staff", tenant="acme")
EVERYTHING = text("SELECT document FROM langchain_pg_embedding")


class Database:
    def __init__(self, url, cleanup):
        self._url, self._cleanup = make_url(url).set(drivername="postgresql+psycopg"), cleanup
        self.owner = self.engine(self._url)

    def engine(self, url, **keywords):
        engine = create_engine(url, pool_size=2, max_overflow=0, **keywords)
        self._cleanup.callback(engine.dispose)
        return engine

    def run(self, *statements):
        with self.owner.begin() as connection:
            for statement in statements:
                connection.exec_driver_sql(statement, execution_options={"no_parameters": True})

    def role(self, attributes=""):
        name, password = f"role_{secrets.token_hex(6)}", secrets.token_hex(12)
        self.run(
            f"CREATE ROLE {name} LOGIN PASSWORD '{password}' {attributes}",
            f"GRANT SELECT, UPDATE ON ALL TABLES IN SCHEMA public TO {name}",
        )
        self._cleanup.callback(self.run, f"DROP OWNED BY {name} CASCADE", f"DROP ROLE {name}")
        return self._url.set(username=name, password=password)

    def confined(self, attributes="", gate=GATE, **keywords):
        engine = self.engine(self.role(attributes))
        confine_engine(engine, gate, **keywords)
        return engine


def vector_store(engine):
    from langchain_postgres import PGVector

    return PGVector(embeddings(), connection=engine, create_extension=False)


@pytest.fixture
def database():
    with fresh_database() as url, ExitStack() as cleanup:
        database = Database(url, cleanup)
        database.run("CREATE EXTENSION vector")
        vector_store(database.owner).add_texts(list(ROWS), list(ROWS.values()))
        enable_row_security(database.owner, GATE.policy)
        yield database


def test_threads_that_share_a_pool_each_see_their_own_grants(database):
    store = vector_store(database.confined())

    def search(case):
        with acting_as(case[0], purpose=case[1]):
            return {document.page_content for document in store.similarity_search("q", 50)}

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(search, CASES * 4)) == [case[2] for case in CASES * 4]


def test_tasks_on_an_async_engine_each_see_their_own_grants(database):
    from sqlalchemy.ext.asyncio import create_async_engine

    engine = create_async_engine(database.role(), pool_size=2, max_overflow=0)
    confine_engine(engine, GATE)

    async def search(principal, purpose, _):
        with acting_as(principal, purpose=purpose):
            async with engine.connect() as connection:
                return set(await connection.scalars(EVERYTHING))

    async def searches():
        found = await asyncio.gather(*(search(*case) for case in CASES))
        await engine.dispose()
        return found

    assert asyncio.run(searches()) == [case[2] for case in CASES]


def test_a_gated_chain_searches_as_the_principal_in_its_config(database):
    from boundary_adapters.langchain import GatedRunnable

    store = vector_store(database.confined())
    chain = GatedRunnable(
        GATE,
        retriever=lambda question: store.similarity_search(question, 50),
        generate=lambda given: "25 days.",
    )
    configs = [{"configurable": {"principal": who, "purpose": purpose}} for who, purpose, _ in CASES]
    questions = [QUERY] * len(CASES)
    # One row of another tenant or corpus would be a STOP, and leave no documents.
    for outputs in (chain.batch(questions, configs), asyncio.run(chain.abatch(questions, configs))):
        found = [{document.page_content for document in output["documents"]} for output in outputs]
        assert found == [case[2] for case in CASES]


def test_no_grant_outlasts_its_block_or_goes_back_into_the_pool(database):
    with database.confined().connect() as connection:
        with acting_as(STAFF):
            assert connection.scalars(EVERYTHING).all() == ["acme/handbook"]
        assert connection.scalars(EVERYTHING).all() == []
        with acting_as(STAFF):
            streamed = connection.scalars(EVERYTHING, execution_options={"stream_results": True})
            assert streamed.all() == ["acme/handbook"]
            connection.commit()
        assert connection.connection.cursor().execute(EVERYTHING.text).fetchall() == []


def test_an_engine_that_was_never_confined_sees_nothing(database):
    with database.engine(database.role()).connect() as connection:
        assert connection.scalars(EVERYTHING).all() == []


def test_a_row_cannot_be_moved_out_of_the_grants_and_a_savepoint_recovers(database):
    move = text("""UPDATE langchain_pg_embedding SET cmetadata = cmetadata || '{"corpus": "pay"}'""")
    with database.confined().begin() as connection, acting_as(STAFF):
        with pytest.raises(ProgrammingError, match="row-level security"), connection.begin_nested():
            connection.execute(move)
        assert connection.scalars(EVERYTHING).all() == ["acme/handbook"]


def test_a_role_that_would_bypass_it_is_refused(database):
    owner = database.role()
    database.run(f"ALTER TABLE langchain_pg_embedding OWNER TO {owner.username}")
    for url in (owner, *map(database.role, ["SUPERUSER", "BYPASSRLS", f"IN ROLE {owner.username}"])):
        with pytest.raises(BoundaryError, match="bypasses row-level security"):
            confine_engine(database.engine(url), GATE)


def test_security_that_is_switched_off_later_stops_the_next_query(database):
    engine = database.confined()
    database.run("ALTER TABLE langchain_pg_embedding DISABLE ROW LEVEL SECURITY")
    with engine.connect() as connection, pytest.raises(BoundaryError, match="not secured"):
        connection.execute(EVERYTHING)


def test_a_table_secured_for_an_older_policy_is_refused(database):
    older, _ = make_gate(POLICY | {"documents": {"corpus": {"field": "corpus"}}})
    enable_row_security(database.owner, older.policy)
    with pytest.raises(BoundaryError, match="not secured for this policy"):
        database.confined()


def test_autocommit_is_refused(database):
    with pytest.raises(BoundaryError, match="AUTOCOMMIT"):
        confine_engine(database.engine(database.role(), isolation_level="AUTOCOMMIT"), GATE)


def test_odd_names_stay_names_and_the_tables_own_policy_still_holds(database):
    name, quoted = 'Odd"; %s :x', '"Odd""; %s :x"'
    gate, _ = make_gate(POLICY | {"documents": {"corpus": {"field": name}, "tenant": {"field": "tenant"}}})
    database.run(
        f"CREATE TABLE {quoted} (id int, {quoted} text, tenant int, embedding vector(2))",
        f"INSERT INTO {quoted} VALUES (1, 'handbook', 7), (2, 'handbook', 7)",
        f"INSERT INTO {quoted} VALUES (3, 'pay', 7), (4, 'handbook', 8)",
        f"ALTER TABLE {quoted} ENABLE ROW LEVEL SECURITY",
        f"CREATE POLICY theirs ON {quoted} USING (id > 1)",
    )
    with pytest.raises(BoundaryError, match="has no column 'cmetadata'"):
        enable_row_security(database.owner, gate.policy, name)
    enable_row_security(database.owner, gate.policy, name, schema="public", json_column=None)
    engine = database.confined(gate=gate, table=name)
    with engine.connect() as connection, acting_as(Principal(groups="staff", tenant="7")):
        rows = connection.exec_driver_sql(
            f"SELECT id FROM {quoted}", execution_options={"no_parameters": True}
        )
        assert rows.all() == [(2,)]
