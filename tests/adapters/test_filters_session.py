"""A confined session reads granted rows only, however the query is written, or else it refuses."""

import pytest
from sqlalchemy import (
    JSON,
    ForeignKey,
    column,
    create_engine,
    delete,
    exists,
    func,
    literal_column,
    select,
    table,
    text,
    union,
    update,
)
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    Session,
    aliased,
    joinedload,
    lazyload,
    mapped_column,
    relationship,
    selectinload,
    subqueryload,
)

from boundary_adapters.filters import confine_session
from boundary_core import BoundaryError, PolicyError, Principal
from tests.adapters.test_filters import CASES, GATE, ROWS
from tests.postgres_server import fresh_database

STAFF, GRANTED, SECRET = Principal(groups="staff", tenant="acme"), "acme/handbook", "acme/pay"


class Base(DeclarativeBase):
    pass


class Shelf(Base):
    __tablename__ = "shelves"
    id: Mapped[int] = mapped_column(primary_key=True)
    chunks: Mapped[list["Chunk"]] = relationship()


class Chunk(Base):
    __tablename__ = "chunks"
    id: Mapped[str] = mapped_column(primary_key=True)
    shelf: Mapped[int] = mapped_column(ForeignKey(Shelf.id))
    corpus: Mapped[str | None]
    tenant: Mapped[str | None]
    kind: Mapped[str]
    fields = mapped_column(JSON)


OTHER = aliased(Chunk)


def filled(url):
    engine = create_engine(url)
    Base.metadata.create_all(engine)
    with Session(engine) as session, session.begin():
        session.add(Shelf(id=1, chunks=[Chunk(id=id, fields=row, **row) for id, row in ROWS.items()]))
    yield engine
    engine.dispose()


@pytest.fixture(scope="module", params=["sqlite", pytest.param("postgresql", marks=pytest.mark.postgres)])
def engine(request):
    if request.param == "sqlite":
        yield from filled("sqlite://")
    else:
        with fresh_database() as url:
            yield from filled(url.replace("postgresql:", "postgresql+psycopg:"))


@pytest.fixture
def session(engine):
    with Session(engine) as session:
        confine_session(session, GATE, STAFF, models=[Chunk])
        yield session


@pytest.mark.filterwarnings("ignore:Type object.*JSONStrIndexType")  # SQLAlchemy 2.1, of its own type
@pytest.mark.parametrize("json_column", [None, "fields"])
def test_one_cached_statement_serves_each_principal_their_own_rows(engine, json_column):
    for principal, purpose, expected in CASES:
        with Session(engine) as session:
            confine_session(session, GATE, principal, purpose, models=[Chunk], json_column=json_column)
            assert set(session.scalars(select(Chunk.id))) == expected


@pytest.mark.parametrize(
    "statement",
    [
        select(aliased(Chunk).id),
        select(select(Chunk).subquery().c.id),
        select(select(Chunk.id).cte().c.id),
        select(func.max(Chunk.id)),
        select(Chunk.id).select_from(Shelf).join(Shelf.chunks),
        union(select(Chunk.id), select(Chunk.id).where(Chunk.corpus == "pay")),
        update(Chunk).values(kind="x").returning(Chunk.id),
        delete(Chunk).returning(Chunk.id),
    ],
)
def test_every_form_of_query_is_confined(session, statement):
    assert session.scalars(statement).all() == [GRANTED]


@pytest.mark.parametrize("load", [lazyload, joinedload, selectinload, subqueryload])
def test_related_rows_are_confined(session, load):
    shelf = session.scalars(select(Shelf).options(load(Shelf.chunks))).unique().one()
    assert [chunk.id for chunk in shelf.chunks] == [GRANTED]
    session.expire_all()
    assert [chunk.id for chunk in shelf.chunks] == [GRANTED]


def test_get_and_count_are_confined(session):
    assert (session.get(Chunk, SECRET), session.query(Chunk).count()) == (None, 1)


@pytest.mark.parametrize(
    "statement",
    [
        text("SELECT id FROM Chunks"),
        select(Chunk.__table__),
        select(table("chunks", column("id"))),
        select(Chunk.id, literal_column("(SELECT max(id) FROM chunks)")),
        select(Chunk).from_statement(text("SELECT * FROM chunks")),
        select(Chunk.id, select(func.max(Chunk.__table__.alias().c.id)).scalar_subquery()),
        select(Chunk.id).select_from(Shelf).join(Shelf.chunks, full=True),
        update(Chunk.__table__).values(kind="x"),
    ],
)
def test_what_criteria_cannot_reach_is_refused(session, statement):
    with pytest.raises(BoundaryError, match="grants cannot be applied"):
        session.execute(statement)


@pytest.mark.parametrize(
    "statement",
    [
        select(Shelf.id).where(exists().where(Chunk.id == SECRET)),
        select(Shelf.id).where(Shelf.chunks.any(Chunk.id == SECRET)),
        select(Chunk.id, OTHER.id).join(OTHER, OTHER.id == SECRET),
    ],
)
def test_a_subquery_or_self_join_never_tells_of_a_hidden_row(session, statement):
    """Whether criteria reach these depends on SQLAlchemy's version. Where they do not, it is a refusal."""
    try:
        found = session.scalars(statement).all()
    except BoundaryError:
        found = []
    assert found == []


def test_a_used_session_or_a_class_without_the_fields_is_refused(engine):
    with Session(engine) as session:
        with pytest.raises(PolicyError, match="Shelf has no column 'corpus'"):
            confine_session(session, GATE, STAFF, models=[Shelf])
        loaded = session.get(Chunk, SECRET)
        with pytest.raises(BoundaryError, match="already loaded"):
            confine_session(session, GATE, STAFF, models=[Chunk])
        assert loaded
