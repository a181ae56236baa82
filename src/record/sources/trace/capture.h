/* SPDX-License-Identifier: MIT
 * Makes the samples of a stopped thread: its registers and stack, after a burst of running ahead if
 * branches are wanted. A burst with too many branches for one record becomes several samples. */
#pragma once

#include "record/sources/trace/cpu.h"
#include "record/sources/trace/space.h"

struct capture;

/* The attributes of the samples, for these options. */
struct perf_event_attr capture_attributes(const struct record_options *options);

struct capture *capture_open(const struct record_options *options, struct channel *channel,
                             whet_error *err);

/* Makes the samples. The thread must be stopped. */
void capture_take(struct capture *capture, struct space *space, pid_t tid,
                  const cpu_registers *registers, uint64_t time, uint64_t period);

/* Sends the samples. Call it once the thread runs again, to keep the pause short. */
void capture_send(struct capture *capture, struct space *space);
