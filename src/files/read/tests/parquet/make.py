"""Writes one small table as pyarrow, polars and DuckDB each store it. The tests hold the same table as CSV."""

from datetime import date, datetime, time
from decimal import Decimal
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent

table = pa.table(
    {
        "region": pa.array(["NA", "EU", None, "007", "EU"]).dictionary_encode(),
        "price": pa.array([Decimal("1.10"), Decimal("-2.25"), None, Decimal("1.10"), Decimal(0)], pa.decimal128(9, 2)),
        "wide": pa.array([Decimal("-0.1")] * 4 + [Decimal("12.5")], pa.decimal128(30, 20)),
        "dose": pa.array([5.1, None, 0.1, float("nan"), 5.1], pa.float32()),
        "serial": pa.array([2**63 + 1, 2**63 + 2, 7, None, 7], pa.uint64()),
        "day": [date(2024, 2, 29), date(1969, 12, 31), None, date(2000, 1, 1), date(2024, 2, 29)],
        "seen": [datetime(2024, 3, 1, 10, 15, 0, 250000), datetime(1960, 1, 2), None, None, None],
        "hour": [time(8, 30), None, None, None, time(23, 59, 59)],
        "void": pa.nulls(5),
        "tags": [["a"], [], None, ["b", "c"], ["a"]],
        "point": [{"u": 1, "v": 2}] * 5,
        "n": pa.array([1, 2, 1, 1, 3], pa.int8()),
        "y": [True, False, None, True, False],
    }
)
codecs = {name: ["snappy", "gzip", "lz4", "zstd", "none"][index % 5] for index, name in enumerate(table.column_names)}
pq.write_table(table, HERE / "pyarrow.parquet", row_group_size=2, compression=codecs, write_statistics=False)
pl.DataFrame(table).write_parquet(HERE / "polars.parquet", row_group_size=3)
duckdb.from_arrow(table).write_parquet(str(HERE / "duckdb.parquet"))

checked = pa.table({"y": ["first", "second"], "__null_dask_index__": [0, 0]})
pq.write_table(checked, HERE / "checked.parquet", compression="none", write_statistics=False, write_page_checksum=True)
