/* SPDX-License-Identifier: MIT
 * whet flame -o FILE.html, in Chromium and Firefox. What is expected of each page is in
 * viewer_visitor.js. */
#include "support/support.h"

#define VISIT "timeout 200 node $FIXTURES/viewer_visitor.js "

#define READ "\tffffffff81000000 read ([kernel.kallsyms])\n"
#define NEXT "\t30 next (inlined)\n  a.c:10\n\t30 parse (/app)\n  a.c:20\n"
#define MAIN "\t10 main (/app)\n  a.c:5\n\n"
#define RUN "\t50 run (/app)\n"

TEST(it_answers_the_mouse_the_keyboard_and_its_address)
{
    write_file("in", bytes_of("one 1 1.0: 20 cpu-clock:\n" READ NEXT MAIN
                              "one 1 2.0: 30 cpu-clock:\n" NEXT MAIN
                              "one 1 3.0: 10 cpu-clock:\n\t40 parse (/app)\n  a.c:21\n" MAIN
                              "two 2 4.0: 30 cpu-clock:\n" READ RUN RUN MAIN
                              "two 2 5.0: 10 cpu-clock:\n" RUN MAIN));
    sh("whet flame in -o page.html; { cat in; printf 'a 3 6.0: 1 cpu-clock:\\n\\t1 added "
       "(/app)\\n\\n'; } | "
       "whet flame - -o again.html");
    sh(VISIT "known");
    sh("BROWSER=firefox " VISIT "known");
    sh("whet flame in -j 1 --to html | cmp - page.html");
}

TEST(weights_keep_their_signs_and_fractions)
{
    write_file("in", bytes_of("main;warm -6.25\nmain;grow 3.75\n"));
    sh("whet flame in -o page.html && " VISIT "signed");
}

TEST(its_figures_are_the_reports)
{
    write_file("tiers", bytes_of("main_[0];parse_[0] 1\nmain_[0];parse_[j] 2\n"
                                 "main_[0];parse_[0];parse_[i] 1\n"));
    write_file("native", bytes_of("one 1 1.0: 20 cpu-clock:\n" NEXT MAIN
                                  "one 1 2.0: 30 cpu-clock:\n\t60 next (/app)\n" NEXT MAIN
                                  "two 2 3.0: 7 cpu-clock:\n\t60 next (/lib.so)\n" RUN RUN MAIN
                                  "two 2 4.0: 5 cpu-clock:\n\t70 run.part.0 (/app)\n" RUN MAIN));
    sh("for name in tiers native; do whet flame $name -o $name.html; "
       "whet report $name --json >$name.json; done");
    sh(VISIT "figures tiers native");
    sh(VISIT "tiers");
}

TEST(each_choice_of_time_threads_and_states_gives_the_report_s_figures)
{
    sh("gcc -O2 -g -D_GNU_SOURCE -pthread $FIXTURES/known_waits.c -o app; "
       "whet record -q -N --wall -- ./app pool 500; "
       "whet flame --source -o page.html; whet flame -o plain.html; i=0; "
       "for flags in '' '--since 0.1 --until 0.3' '--idle --since 0.2' "
       "'--thread sleeper --state blocked --until 0.4'; do "
       "whet report --json $flags >$i.json; i=$((i + 1)); done");
    sh(VISIT "choices '' 'since=0.1&until=0.3' 'since=0.2&states=running,runnable,blocked,idle' "
             "'thread=sleeper&states=blocked&until=0.4'");
    sh(VISIT "source");
}

TEST(a_million_samples_add_up_within_any_range)
{
    sh("awk 'BEGIN { for (i = 0; i < 1100000; i++) printf \"t %%d %%.6f: %%d cpu-clock: 1 f%%d "
       "(/a)\\n\", "
       "1 + i %% 7, 1 + i / 1e5, 60000 + i %% 11, i %% 13 }' >in; whet flame in -o page.html; "
       "whet report --json in --since 2.5 --until 9.25 >0.json; whet report --json in --since 8 "
       ">1.json");
    sh(VISIT "choices 'since=2.5&until=9.25' since=8");
}

TEST(a_comparison_shows_both_sides)
{
    write_file("in", bytes_of("main;gone 45 0\nmain;fresh 0 49\nmain;same 55 51\n"));
    sh("whet diff in -o page.html && " VISIT "comparison");
}

TEST(long_lists_and_names_fit_a_narrow_window)
{
    sh("{ for i in {2..51}; do printf 'a 1 1.0: 2 cpu-clock:\\n\\t2 f%%d (/a)\\n\\t1 many (/a)\\n  "
       "a.c:%%d\\n\\n' $i $i; done; "
       "printf 'a 1 1.0: 1 cpu-clock:\\n\\t1 many (/a)\\n  a.c:1\\n\\n'; "
       "printf 'a 1 1.0: 90 cpu-clock:\\n\\t1 box<%%sint>::the_end (/a)\\n\\n' \"$(printf 'long, "
       "%%.0s' {1..120})\"; "
       "printf 'a 1 1.0: 80 cpu-clock:\\n\\t1 %%s (/a)\\n\\n' \"$(printf '名%%.0s' {1..200})\"; } "
       "| "
       "whet flame - -o page.html && " VISIT "crowded");
}

TEST(a_damaged_file_or_an_old_browser_is_named)
{
    sh("seq -f 'f%%g 1' 300 | whet flame - -o page.html; head -c -100 page.html >cut.html; "
       "head -c 9000 page.html >early.html; sed -E 's/(data-size=[^>]*>.{200}).{8}/\\1AAAAAAAA/' "
       "page.html >changed.html; "
       "sed 's/^<script>$/& delete window.DecompressionStream;/' page.html >old.html; " VISIT
       "damaged cut early changed old");
}

TEST(names_stay_text)
{
    write_file("names", bytes_of("</title></script><img src=x onerror=alert(1)>\n"
                                 "<!--<script>\n\"'`${alert(1)}\\\n__proto__\n"
                                 "é\357\273\277\342\200\256😀\n"));
    sh("sed 's/$/ 1/' names | whet flame - -o page.html --title \"$(head -n 1 names)\" && " VISIT
       "hostile");
}

TEST(a_million_frames_and_a_deep_stack_open)
{
    sh("awk 'BEGIN { for (i = 0; i < 1000000; i++) print \"branch_\" i %% 10 \";leaf_\" i, 1; "
       "for (i = 0; i < 100000; i++) printf \"deep;\"; print \"deep 100000\" }' | "
       "whet flame - -o page.html && " VISIT "large");
}
