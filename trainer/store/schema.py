"""The store's tables. Times are Unix seconds."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, MetaData, Table, Text

VERSION = 1

tables = MetaData()

about = Table(
    "streetnose_store",
    tables,
    Column("version", Integer, nullable=False),
    Column("id", Text, nullable=False),
    Column("collected_at", Double),
)
# Only ever added to. `data` is the JSON list of the values that the layout's `fields` name.
readings = Table(
    "streetnose_readings",
    tables,
    Column("node", Text, primary_key=True),
    Column("time", BigInteger, primary_key=True),
    Column("outbox", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True),
    Column("clock_synced", Boolean, nullable=False),
    Column("layout", BigInteger, nullable=False),
    Column("data", Text, nullable=False),
    sqlite_with_rowid=False,
)
layouts = Table(
    "streetnose_layouts",
    tables,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("fields", Text, nullable=False),
)
# These are kept up with each batch, so that no overview has to read the readings.
outboxes = Table(
    "streetnose_outboxes",
    tables,
    Column("node", Text, primary_key=True),
    Column("outbox", Text, primary_key=True),
    Column("missing", BigInteger, nullable=False),
    Column("ledger", Text, nullable=False),
    sqlite_with_rowid=False,
)
hours = Table(
    "streetnose_hours",
    tables,
    Column("hour", BigInteger, primary_key=True),
    Column("node", Text, primary_key=True),
    Column("name", Text, primary_key=True),  # such as no2_ppb; empty for a node with no model
    Column("model", Text, primary_key=True),
    Column("readings", Integer, nullable=False),
    Column("ok", Integer, nullable=False),
    Column("usable", Integer, nullable=False),
    Column("value_sum", Double, nullable=False),
    Column("uncertainty_sum", Double, nullable=False),
    sqlite_with_rowid=False,
)
notices = Table(
    "streetnose_notices",
    tables,
    Column("node", Text, primary_key=True),
    Column("topic", Text, primary_key=True),  # status, health, or when it was forgotten
    Column("content", Text, nullable=False),
)
skipped = Table(
    "streetnose_skipped",
    tables,
    Column("reason", Text, primary_key=True),
    Column("messages", BigInteger, nullable=False),
)
