-- The table for DuckDB, over the folder "table" that opexport --partition --gzip has written.
CREATE MACRO array_join(list, separator) AS array_to_string(list, separator);

CREATE VIEW profile AS
SELECT * FROM read_json('table/*/*/*.jsonl.gz', format = 'newline_delimited', hive_partitioning = false, columns = {
  'time': 'TIMESTAMPTZ', 'host': 'VARCHAR', 'cgroup': 'VARCHAR', 'process': 'VARCHAR',
  'app': 'VARCHAR', 'build_id': 'VARCHAR', 'pid': 'INTEGER', 'comm': 'VARCHAR', 'event': 'VARCHAR',
  'state': 'VARCHAR', 'image': 'VARCHAR', 'symbol': 'VARCHAR', 'stack': 'VARCHAR[]',
  'samples': 'BIGINT', 'weight': 'BIGINT'})
