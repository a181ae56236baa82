/* SPDX-License-Identifier: MIT
 * Prints where one function of an LLVM sample profile calls others: feedback PROFILE FUNCTION */
#include <inttypes.h>
#include <stdio.h>

#include <whet/feedback.h>

static void print_calls(const whet_feedback *f, const whet_body *body, int indent)
{
    for (whet_site_kind kind = WHET_SITE_CALLS; kind <= WHET_SITE_INLINED; kind++) {
        whet_site site;
        for (size_t i = 0; whet_body_site(f, body, kind, i, &site); i++) {
            printf("%*s+%" PRIu32 " %s %.*s: %" PRIu64 "\n", indent, "", site.line_offset,
                   site.body ? "inlines" : "calls", (int)site.callee.size,
                   (const char *)site.callee.data, site.count);
            if (site.body)
                print_calls(f, site.body, indent + 2);
        }
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: feedback PROFILE FUNCTION\n", stderr);
        return 2;
    }
    whet_error err;
    whet_feedback *f = whet_feedback_open(argv[1], NULL, &err);
    const whet_body *body = f ? whet_feedback_find(f, argv[2], &err) : NULL;
    if (body) {
        printf("%s: %" PRIu64 " samples\n", argv[2], whet_body_describe(f, body).total);
        print_calls(f, body, 2);
    } else {
        fprintf(stderr, "%s\n", err.message);
    }
    whet_feedback_close(f);
    return body ? 0 : 1;
}
