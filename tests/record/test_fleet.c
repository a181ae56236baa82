/* SPDX-License-Identifier: MIT
 * examples/fleet on a cluster of two executors, beside whet on one machine. */
#include "support/stacks.h"

TEST(the_cluster_s_result_is_that_of_one_machine)
{
    build_workload("old", "clang-22 -O2");
    build_workload("new", "clang-22 -O1");
    sh("mkdir hosts; for i in 1 2 3 4 5; do whet record -q --branches --overhead 20 -o \"hosts/$i "
       "a.data\" "
       "-- ./$( ((i %% 2)) && echo old || echo new) shares 100; done; echo PERFILE2 >broken.data");
    /* One recording arrives only as an archive, and one both ways, which must count once. */
    sh("mkdir -p arrived/{a,b}; cp hosts/[1-4]* arrived/a; touch arrived/b/.partial; "
       "whet archive 'arrived/a/1 a.data'; "
       "whet archive hosts/5* -o arrived/b/perf.data.2027010208000000.tar.zst");
    char *said = sh(
        "source $SOURCE/scripts/spark && spark-submit --master 'local-cluster[2,1,512]' "
        "--conf spark.executor.memory=512m --conf spark.ui.enabled=false "
        "--conf spark.default.parallelism=6 --conf spark.scheduler.minRegisteredResourcesRatio=1 "
        "--conf spark.cores.max=2 $SOURCE/examples/fleet/merge.py --binary old --binary new "
        "--output merged broken.data arrived 2>log || { tail -n 40 log >&2; false; }; cat log");
    CHECK_CONTAINS(said, sh("printf 'skipped %%s/broken.data: whet: ' $PWD"));
    CHECK_LACKS(said, ".partial");
    CHECK_CONTAINS(said, "(executor 0)");
    CHECK_CONTAINS(said, "(executor 1)");
    assert_string_equal(sh("whet convert --to folded merged/fleet.pprof"),
                        sh("whet convert --to folded hosts/*"));
    sh("for binary in old new; do id=$(readelf -n $binary | awk '/Build ID/ { print $3 }'); "
       "whet profgen -b $binary hosts/* | cmp - merged/$id.prof; "
       "whet profgen -b $binary merged/$id.counts | cmp - merged/$id.prof; done");
}
