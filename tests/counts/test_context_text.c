/* SPDX-License-Identifier: MIT
 * The one parser and writer of calling contexts as text. */
#include "counts/context_text.h"
#include "support/support.h"

TEST(a_context_is_written_as_it_was_parsed)
{
    const char *context = "main:3 @ ns::f(int):4294967295.7 @ 0x1a @ operator:";
    whet_error err;
    AUTO_FREE byte_buffer written = {0};
    size_t frames = 0, sites = 0;
    for (whet_bytes rest = bytes_of(context); rest.size; frames++) {
        struct text_frame frame = context_text_next(&rest);
        sites += frame.has_site;
        assert_int_equal(frame.is_last, frames == 3);
        CHECK_OK(
            context_text_append(&written, frame.name, frame.has_site ? &frame.site : NULL, &err));
    }
    assert_int_equal(sites, 2);
    CHECK(bytes_is((whet_bytes){written.data, written.count}, context));
}

TEST(what_is_no_site_stays_in_the_name)
{
    static const char *const frames[] = {"f:", ":3", "f:3.", "f:3x", "f:4294967296", "f:1.2.3"};
    for (size_t i = 0; i < COUNT_OF(frames); i++) {
        whet_bytes rest = bytes_of(frames[i]);
        struct text_frame frame = context_text_next(&rest);
        if (frame.has_site || frame.site || !bytes_is(frame.name, frames[i]))
            FAIL("%s has a site", frames[i]);
    }
}
