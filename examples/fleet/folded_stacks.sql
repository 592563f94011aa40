-- Folded stacks, for opreport and opexport to read. With several events, add a WHERE for one.
-- Where periods differ, the numbers follow the weights and add up to the number of samples.
WITH stacks AS (
  -- No name holds a line break, so that can separate them while their semicolons are replaced.
  SELECT replace(replace(comm || chr(10) || array_join(stack, chr(10)), ';', ':'), chr(10), ';')
           AS frames,
         sum(samples) AS samples,
         cast(sum(weight) AS DOUBLE) AS weight
  FROM profile
  GROUP BY comm, stack
), periods AS (
  -- Waits, and time that was not sampled, are already counted in whole periods.
  SELECT min(samples) > 0
           AND min(weight / nullif(samples, 0)) = max(weight / nullif(samples, 0)) AS are_equal
  FROM profile
  WHERE image NOT IN ('[unsampled]', '[wait]') OR symbol = '[lost samples]'
), running AS (
  SELECT *, sum(samples) OVER () / sum(weight) OVER () AS scale,
         sum(weight) OVER (ORDER BY frames ROWS UNBOUNDED PRECEDING) AS reached
  FROM stacks
), sized AS (
  SELECT frames,
         cast(CASE WHEN are_equal THEN samples
                   ELSE round(reached * scale) - round((reached - weight) * scale) END AS BIGINT)
           AS size
  FROM running CROSS JOIN periods
)
SELECT frames || ' ' || cast(size AS STRING) AS line
FROM sized
WHERE size > 0
