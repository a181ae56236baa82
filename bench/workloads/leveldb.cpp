// SPDX-License-Identifier: MIT
// Writes, reads and scans a LevelDB database in memory. Usage: leveldb SEED OPERATIONS
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "helpers/memenv/memenv.h"
#include "leveldb/db.h"
#include "leveldb/env.h"
#include "leveldb/filter_policy.h"
#include "leveldb/write_batch.h"

using namespace leveldb;

// Keeps compactions for the caller's thread, so that every run does the same work.
class OneThreadEnv : public EnvWrapper
{
    void (*job)(void *) = nullptr; // A database schedules one at a time.
    void *argument = nullptr;

  public:
    using EnvWrapper::EnvWrapper;

    void Schedule(void (*function)(void *), void *context) override
    {
        job = function;
        argument = context;
    }

    void run_jobs()
    {
        while (job)
            std::exchange(job, nullptr)(argument);
    }
};

static uint64_t state;
static uint32_t checksum;

static unsigned below(unsigned limit)
{
    state = state * 6364136223846793005u + 1442695040888963407u;
    return static_cast<unsigned>(state >> 33) % limit;
}

static std::string key()
{
    static const char *const TABLES[] = {"user/", "order/", "session/", "index/name/"};
    std::string made = TABLES[below(4)];
    return made += std::to_string(below(1 + below(10000)));
}

static Slice value()
{
    static const char TEXT[] =
        "name=Ada;city=London;plan=yearly;seen=1843-09-01;visits=36;tags=a,b";
    return Slice(TEXT + below(20), 8 + below(40));
}

static void check(const Status &status)
{
    if (!status.ok() && !status.IsNotFound()) {
        std::fprintf(stderr, "leveldb: %s\n", status.ToString().c_str());
        std::exit(1);
    }
}

static void scan(DB &database, const ReadOptions &options)
{
    std::unique_ptr<Iterator> cursor(database.NewIterator(options));
    const bool backward = below(4) == 0;
    cursor->Seek(key());
    for (unsigned left = below(40); left && cursor->Valid(); left--) {
        checksum = checksum * 31 + cursor->key().size() + cursor->value()[0];
        if (backward)
            cursor->Prev();
        else
            cursor->Next();
    }
    check(cursor->status());
}

static void operate(DB &database, const ReadOptions &earlier)
{
    const unsigned choice = below(100);
    const std::string chosen = key();
    if (choice < 30) {
        check(database.Put({}, chosen, value()));
    } else if (choice < 38) {
        WriteBatch batch;
        batch.Delete(chosen);
        for (unsigned count = below(10); count; count--) {
            const std::string other = key();
            batch.Put(other, value());
        }
        check(database.Write({}, &batch));
    } else if (choice < 95) {
        std::string found;
        check(database.Get(below(8) ? ReadOptions() : earlier, chosen, &found));
        checksum = checksum * 31 + found.size();
    } else {
        scan(database, below(4) ? ReadOptions() : earlier);
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        std::fputs("usage: leveldb SEED OPERATIONS\n", stderr);
        return 2;
    }
    state = std::strtoull(argv[1], nullptr, 10);
    const std::unique_ptr<Env> memory(NewMemEnv(Env::Default()));
    const std::unique_ptr<const FilterPolicy> filter(NewBloomFilterPolicy(10));
    OneThreadEnv env(memory.get());
    Options options;
    options.env = &env;
    options.filter_policy = filter.get();
    options.create_if_missing = true;
    options.write_buffer_size = 128 << 10; // Small, so that a short run compacts too.
    DB *database;
    check(DB::Open(options, "/database", &database));
    for (long left = std::strtol(argv[2], nullptr, 10); left > 0;) {
        ReadOptions earlier;
        earlier.snapshot = database->GetSnapshot();
        for (unsigned count = 1000; count && left; count--, left--) {
            operate(*database, earlier);
            env.run_jobs();
        }
        database->ReleaseSnapshot(earlier.snapshot);
    }
    delete database;
    std::printf("%08x\n", checksum);
}
