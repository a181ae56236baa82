/* SPDX-License-Identifier: MIT
 * whet flame -o FILE.html, in Chromium. What is expected of each page is in viewer_visitor.js. */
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
    sh("whet flame in -o page.html && " VISIT "known");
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
