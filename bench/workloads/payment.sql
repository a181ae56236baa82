-- SPDX-License-Identifier: MIT
-- A script for pgbench: books a payment, and sums up a page of accounts. It takes one round
-- trip, because clocks disagree on which thread a context switch belongs to, and a round trip for
-- each statement would leave several points of the shares in doubt.
\set payer random(1, 100000 * :scale)
\set payee random(1, 100000 * :scale)
\set amount random(1, 900)
\startpipeline
BEGIN;
UPDATE pgbench_accounts SET abalance = abalance - :amount WHERE aid = :payer;
INSERT INTO pgbench_history (aid, delta, mtime) VALUES (:payee, :amount, now());
SELECT a.abalance, count(*), max(b.bbalance)
    FROM pgbench_accounts a JOIN pgbench_branches b USING (bid)
    WHERE a.aid BETWEEN :payee AND :payee + 100 GROUP BY 1 ORDER BY 2;
COMMIT;
\endpipeline
