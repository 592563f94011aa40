-- The functions that cost the fleet most. Weights of different events are never added.
SELECT event, process, symbol,
       count(DISTINCT host) AS hosts,
       sum(samples) AS samples,
       sum(weight) AS weight,
       round(100.0 * sum(weight) / sum(sum(weight)) OVER (PARTITION BY event), 2) AS percent
FROM profile
GROUP BY event, process, symbol
ORDER BY event, weight DESC, process, symbol
