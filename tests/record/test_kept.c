/* SPDX-License-Identifier: MIT
 * What bursts may assume of memory, in this process's own mappings; and even surveys. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "record/sources/trace/pace.h"
#include "record/sources/trace/space.h"
#include "support/support.h"

static struct {
    struct space space;
    struct kept kept;
    int file;
    uint8_t *mapping;
    size_t size;
} rig;

/* Stands in for a pause. Returns the first byte of the mapping, as a burst would see it. */
static uint8_t peek(void)
{
    uint8_t piece[OVERLAY_PIECE];
    uint64_t address = (uintptr_t)rig.mapping;
    struct overlay_source source = space_enter(&rig.space, getpid(), address, 1);
    space_assume_no_change(&rig.space, &rig.kept);
    CHECK(source.read(source.context, address, piece) & OVERLAY_READ);
    space_announce(&rig.space, 1);
    return piece[0];
}

static bool confirm(void)
{
    return space_confirm(&rig.space, 1);
}

/* Maps a file that starts with 'a', and lets a burst read it. */
static void start(int sharing)
{
    space_close(&rig.space);
    memset(&rig, 0, sizeof rig);
    rig.space.pid = getpid();
    rig.size = (size_t)getpagesize();
    rig.file = open("constants", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    CHECK(ftruncate(rig.file, (off_t)rig.size) == 0 && pwrite(rig.file, "a", 1, 0) == 1);
    rig.mapping = mmap(NULL, rig.size, PROT_READ, sharing, rig.file, 0);
    CHECK(rig.mapping != MAP_FAILED);
    assert_int_equal(peek(), 'a');
    CHECK(confirm());
    if (!rig.space.has_query) /* Before Linux 6.11, nothing is kept. */
        skip();
}

static void patch(uint8_t byte)
{
    CHECK(mprotect(rig.mapping, rig.size, PROT_READ | PROT_WRITE) == 0);
    rig.mapping[0] = byte;
    CHECK(mprotect(rig.mapping, rig.size, PROT_READ) == 0);
}

static void check_settles_on(uint8_t byte)
{
    for (int i = 0; i < 40; i++) {
        assert_int_equal(peek(), byte);
        CHECK(confirm());
    }
    munmap(rig.mapping, rig.size);
    close(rig.file);
    space_close(&rig.space);
}

TEST(a_burst_that_had_an_old_page_of_a_file_is_dropped)
{
    start(MAP_PRIVATE);
    CHECK(pwrite(rig.file, "b", 1, 0) == 1);
    assert_int_equal(peek(), 'a');
    CHECK(!confirm());
    check_settles_on('b');
}

TEST(a_burst_is_dropped_even_if_a_patch_is_undone_in_time)
{
    start(MAP_PRIVATE);
    patch('b');
    assert_int_equal(peek(), 'a');
    patch('a');
    CHECK(!confirm());
    for (uint8_t byte = 0; byte < 40; byte++) {
        patch(byte);
        assert_int_equal(peek(), byte);
        CHECK(confirm());
    }
    check_settles_on(39);
}

TEST(shared_mappings_are_always_read)
{
    start(MAP_SHARED);
    CHECK(pwrite(rig.file, "b", 1, 0) == 1);
    check_settles_on('b');
}

TEST(even_surveys_fall_one_in_each_interval)
{
    const uint64_t period = 1000000000000; /* So long that the time of the calls is nothing. */
    struct pace pace = pace_start(2, period, 0);
    pace.is_even = true;
    pace.seed = 1;
    unsigned quarters[4] = {0};
    for (uint64_t i = 0, time = 0; i < 400; i++) {
        uint64_t now = clock_now();
        time += pace_set_timer(&pace, 1).due - now;
        assert_int_equal(time / period, i);
        quarters[time % period / (period / 4)]++;
    }
    for (size_t i = 0; i < COUNT_OF(quarters); i++)
        CHECK(quarters[i] > 60);
}
