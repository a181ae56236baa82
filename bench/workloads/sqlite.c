// SPDX-License-Identifier: MIT
// Fills, queries and changes an SQLite database in memory. Usage: sqlite SEED CUSTOMERS
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// Declared here so that this file can be linted without SQLite's sources.
typedef struct sqlite3 sqlite3;
int sqlite3_open(const char *path, sqlite3 **database);
int sqlite3_exec(sqlite3 *database, const char *sql, int (*on_row)(void *, int, char **, char **),
                 void *context, char **error);
int sqlite3_close(sqlite3 *database);

static const char SCHEMA[] =
    "CREATE TABLE customer(id INTEGER PRIMARY KEY, name TEXT, city TEXT, balance REAL);"
    "CREATE TABLE sale(id INTEGER PRIMARY KEY, customer INT, item INT, price REAL, note TEXT);"
    "CREATE INDEX by_name ON customer(name COLLATE NOCASE);"
    "CREATE INDEX by_customer ON sale(customer, item);"
    "CREATE TRIGGER charge AFTER INSERT ON sale BEGIN"
    " UPDATE customer SET balance = balance - new.price WHERE id = new.customer; END";

static const char REPORTS[] =
    "CREATE INDEX by_price ON sale(price);"
    "SELECT city, count(*), sum(price), avg(balance), max(note) FROM sale"
    " JOIN customer c ON c.id = customer GROUP BY city ORDER BY 3 DESC;"
    "SELECT name, balance FROM customer WHERE name LIKE '%a_e%' OR city GLOB '[a-c]*o'"
    " ORDER BY upper(name), id;"
    "SELECT item, count(DISTINCT customer), group_concat(substr(note, 2, 3)) FROM sale"
    " WHERE note NOT LIKE '%ab%' GROUP BY item HAVING count(*) > 2;"
    "SELECT sum(CAST(printf('%.3f', price / 7) AS REAL)), max(length(CAST(price AS TEXT)))"
    " FROM sale WHERE price BETWEEN 100 AND 600;"
    "SELECT id, rank() OVER (PARTITION BY city ORDER BY balance) FROM customer;"
    "SELECT count(*) FROM customer c LEFT JOIN sale s ON s.customer = c.id AND item < 100"
    " WHERE s.id IS NULL OR c.id IN (SELECT customer FROM sale WHERE price > 900);"
    "UPDATE sale SET price = round(price * 1.07, 2), note = replace(note, 'e', 'ee')"
    " WHERE item % 5 = 0;"
    "DELETE FROM sale WHERE id % 7 = item % 7;"
    "DROP INDEX by_price";

static sqlite3 *database;
static uint64_t state;
static uint32_t checksum;

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return (unsigned)(state >> 33) % limit;
}

static void make_word(char *word, unsigned length)
{
    for (unsigned i = 0; i < length; i++)
        word[i] = (char)(i % 2 ? "aeiou"[below(5)] : 'b' + below(20));
    word[length] = 0;
}

static int add_row(void *context, int count, char **values, char **names)
{
    (void)context;
    (void)names;
    for (int i = 0; i < count; i++)
        for (const char *c = values[i]; c && *c; c++)
            checksum = checksum * 31 + (unsigned char)*c;
    return 0;
}

static void execute(const char *sql)
{
    char *error = NULL;
    if (sqlite3_exec(database, sql, add_row, NULL, &error)) {
        fprintf(stderr, "sqlite: %s: %s\n", sql, error);
        exit(1);
    }
}

// Adds one customer and a few sales, and sometimes looks something up.
static void trade(unsigned id)
{
    char sql[256], word[32], city[3];
    make_word(word, 4 + below(8));
    make_word(city, 2);
    snprintf(sql, sizeof sql, "INSERT INTO customer VALUES(%u, '%s', '%s', %u)", id, word, city,
             below(5000));
    execute(sql);
    for (unsigned sales = below(7); sales; sales--) {
        make_word(word, 5 + below(25));
        unsigned customer = 1 + below(id), item = below(500), cents = below(100000);
        snprintf(sql, sizeof sql, "INSERT INTO sale VALUES(NULL, %u, %u, %u.%02u, '%s')", customer,
                 item, cents / 100, cents % 100, word);
        execute(sql);
    }
    if (below(3) == 0) {
        snprintf(sql, sizeof sql,
                 "SELECT name, item, price FROM customer c, sale WHERE c.id = customer"
                 " AND name LIKE '%.4s%%' ORDER BY price DESC LIMIT 5",
                 word);
        execute(sql);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: sqlite SEED CUSTOMERS\n", stderr);
        return 2;
    }
    state = strtoull(argv[1], NULL, 10);
    unsigned customers = (unsigned)strtoul(argv[2], NULL, 10);
    if (sqlite3_open(":memory:", &database))
        return 1;
    execute(SCHEMA);
    for (unsigned id = 1; id <= customers;) {
        execute("BEGIN");
        for (unsigned end = id + 2000; id < end && id <= customers; id++)
            trade(id);
        execute("COMMIT");
        execute(REPORTS);
    }
    printf("%08x\n", checksum);
    return sqlite3_close(database) != 0;
}
