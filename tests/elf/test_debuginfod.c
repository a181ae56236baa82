/* SPDX-License-Identifier: MIT
 * Downloads from a real debuginfod, which listens on loopback and ends with this program. */
#include <netinet/in.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "elf/search/locate.h"
#include "support/elf_tools.h"

static const struct elf_search online = {.download = true};

static unsigned free_port(void)
{
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {0}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(fd >= 0 && bind(fd, (struct sockaddr *)&address, size) == 0 &&
          getsockname(fd, (struct sockaddr *)&address, &size) == 0);
    close(fd);
    return ntohs(address.sin_port);
}

static struct build_id served_id;

static const char *served_text(void)
{
    return text("%s", build_id_format(build_id_bytes(&served_id)).digits);
}

static void start_server(void)
{
    named_functions("full", "gcc -g -O2");
    served_id = readelf_build_id("full");
    sh("mkdir served && objcopy --only-keep-debug full served/debug && strip full -o bare && "
       "cp bare served/ && gcc -shared -fPIC \"$FIXTURES/bind_to_loopback.c\" -o loopback.so");
    unsigned port = free_port();
    const char *command = text("LD_PRELOAD=./loopback.so exec debuginfod -d :memory: -p %u -c 1 "
                               "-C 2 -F served > server.log 2>&1",
                               port);
    pid_t server = fork();
    CHECK(server >= 0);
    if (server == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        execlp("sh", "sh", "-c", command, NULL);
        _exit(127);
    }
    setenv("no_proxy", "127.0.0.1", 1);
    setenv("DEBUGINFOD_URLS", text("http://127.0.0.1:%u", port), 1);
    sh("for i in {1..300}; do export DEBUGINFOD_CACHE_PATH=$PWD/probe$i; "
       "debuginfod-find debuginfo bare && debuginfod-find executable bare && exit; sleep 0.1; "
       "done; "
       "cat server.log >&2; false");
}

/* Each test starts with an empty cache of that name. */
static void use_server(const char *cache)
{
    if (!served_id.size)
        start_server();
    setenv("DEBUGINFOD_CACHE_PATH", sh("printf %%s \"$PWD/%s\"", cache), 1);
}

TEST(debug_files_and_binaries_are_downloaded_by_build_id)
{
    use_server("both");
    whet_error err;
    struct elf_found binary = {0}, debug_file = {0}, unknown = {0};
    CHECK_OK(elf_find_binary(&online, "/gone/app", build_id_bytes(&served_id), &binary, &err));
    CHECK(binary.elf && bytes_equal(binary.elf->image, read_file("bare")));
    CHECK_OK(elf_find_debug_file(&online, binary.elf, "/gone/app", &debug_file, &err));
    CHECK(debug_file.elf && bytes_equal(debug_file.elf->image, read_file("served/debug")));
    elf_close(debug_file.elf);
    elf_close(binary.elf);

    CHECK_OK(elf_find_debug_file_by_id(&online, bytes_of("an unknown build id."), &unknown, &err));
    CHECK(!unknown.elf);
    CHECK_CONTAINS(unknown.why.message, "debuginfod: no server has it");
}

TEST(commands_that_read_debug_info_download_it)
{
    use_server("for_dwarf");
    CHECK_CONTAINS(sh("whet dwarf --info bare"), "\"inlined_step\"");
    use_server("for_addr2line");
    CHECK_CONTAINS(sh("whet addr2line -e bare %" PRIx64, nm_address("full", "complain")),
                   "named_functions.c:");
}

TEST(annotate_downloads_a_source_that_is_not_at_its_path)
{
    use_server("for_annotate");
    sh("printf '%%s\\n' 'event cpu-clock 1 0' \"program $PWD/full 0x10000 0x8000\" "
       "'sample 0 0 1 %" PRIu64 "' | python3 $FIXTURES/write_perf_data.py perf.data",
       0x10000 + nm_address("full", "complain"));
    char *found =
        sh("unshare -m sh -c 'mount -t tmpfs none $FIXTURES; whet annotate --json complain' | "
           "jq -r '.files[0] | .fit + \" \" + .found'");
    CHECK_CONTAINS(found, sh("printf 'same %%s/for_annotate/' \"$PWD\""));
}

/* A slow server would stall the recorder until its buffers overflow. */
TEST(servers_are_asked_last_and_only_with_leave)
{
    use_server("untouched");
    whet_error err;
    struct elf_found found = {0};
    CHECK_OK(elf_find_debug_file_by_id(&(struct elf_search){0}, build_id_bytes(&served_id), &found,
                                       &err));
    CHECK(!found.elf);
    sh("cp served/debug beside && objcopy --add-gnu-debuglink=beside bare linked");
    CHECK_CONTAINS(sh("whet dwarf --aranges linked"), ".debug_aranges of beside");
    sh("whet record -o profile -- ./bare 50000000");
    CHECK(access("untouched", F_OK) != 0);
}

/* A server, or its cache, may hold the wrong file under an id. */
TEST(a_download_with_another_id_is_refused)
{
    use_server("wrong");
    sh("mkdir -p wrong/%s && cp %s wrong/%s/debuginfo", served_text(),
       named_functions("other", "gcc -g -O1"), served_text());
    whet_error err;
    struct elf_found found = {0};
    CHECK_OK(elf_find_debug_file_by_id(&online, build_id_bytes(&served_id), &found, &err));
    CHECK(!found.elf);
    CHECK_CONTAINS(found.why.message, "is not the file that was asked for");
}

TEST(the_library_is_loaded_only_for_servers_and_missed_aloud)
{
    use_server("no_library");
    sh("mkdir broken && touch broken/libdebuginfod.so.1");
    struct outcome with = attempt("LD_LIBRARY_PATH=broken whet dwarf --info bare");
    assert_int_equal(with.status, 1);
    CHECK_CONTAINS(with.err, "debuginfod: install libdebuginfod.so.1");
    struct outcome without = attempt("DEBUGINFOD_URLS= LD_DEBUG=files whet dwarf --info bare");
    CHECK_CONTAINS(without.err, "no debug file matches");
    CHECK_LACKS(without.err, "debuginfod");
}
