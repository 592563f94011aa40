-- Folded stacks, for opreport and opexport to read. With several events, add a WHERE for one.
-- No name holds a line break, so that can separate them while their semicolons are replaced.
SELECT replace(replace(comm || chr(10) || array_join(stack, chr(10)), ';', ':'), chr(10), ';')
       || ' ' || cast(sum(samples) AS STRING) AS line
FROM profile
GROUP BY comm, stack
HAVING sum(samples) > 0
