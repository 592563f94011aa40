-- The table for Spark, over the folder "table" that opexport --partition has written.
CREATE TEMPORARY VIEW profile (
  time TIMESTAMP, cgroup STRING, process STRING, app STRING, build_id STRING, pid INT, comm STRING,
  event STRING, state STRING, image STRING, symbol STRING, stack ARRAY<STRING>,
  samples BIGINT, weight BIGINT, date DATE, host STRING)
USING json OPTIONS (path 'table', mode 'FAILFAST')
