/* SPDX-License-Identifier: MIT
 * The descriptors of JFR and speedscope. OLD */
#include "formats/formats.h"
#include "formats/jfr/read.h"
#include "formats/speedscope.h"
#include "jfr/reader.h"

const struct format jfr_format = {
    .name = "jfr",
    .title = "JFR",
    .long_title = "Flight Recorder files",
    .traits = FORMAT_READS_TIME_RANGE | FORMAT_READS_CLASSES,
    .detect = jfr_is_recording,
    .read = profile_import_jfr,
};

static bool write_speedscope(const struct write_request *request, struct output *out,
                             whet_error *err)
{
    return speedscope_write(request->selection, request->root, out, err);
}

const struct format speedscope_format = {
    .name = "speedscope",
    .title = "speedscope",
    .traits = FORMAT_WRITES_ROOT,
    .write = write_speedscope,
};
