-- For each program, how its functions' shares changed from the build before to the newest one.
-- When one function grows, the shares of all others shrink, so read from the top. To tell a change
-- from noise, give the recordings to opdiff.
WITH builds AS (
  SELECT event, process, build_id, sum(weight) AS whole,
         row_number() OVER (PARTITION BY event, process ORDER BY min(time) DESC, build_id) AS age
  FROM profile
  WHERE build_id IS NOT NULL
  GROUP BY event, process, build_id
), shares AS (
  SELECT event, process, symbol,
         sum(CASE age WHEN 2 THEN 100.0 * weight / whole ELSE 0 END) AS old_percent,
         sum(CASE age WHEN 1 THEN 100.0 * weight / whole ELSE 0 END) AS new_percent
  FROM profile JOIN builds USING (event, process, build_id)
  WHERE age <= 2 AND process IN (SELECT process FROM builds WHERE age = 2)
  GROUP BY event, process, symbol
)
SELECT event, process, symbol, round(old_percent, 2) AS old_percent,
       round(new_percent, 2) AS new_percent, round(new_percent - old_percent, 2) AS change
FROM shares
ORDER BY change DESC, event, process, symbol
